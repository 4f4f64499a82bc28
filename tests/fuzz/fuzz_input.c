/* Decompression, and the detection of a file's kind. */
#include "tests/fuzz/import_check.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	fuzz_reader(NULL, data, size);
	return 0;
}
