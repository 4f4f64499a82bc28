/* The output of perf stat -x and -j. */
#include "tests/fuzz/import_check.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	fuzz_reader(read_stat_text, data, size);
	return 0;
}
