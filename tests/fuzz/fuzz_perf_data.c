/* perf.data, with counts or samples. */
#include "tests/fuzz/import_check.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	fuzz_reader(read_perf_data, data, size);
	return 0;
}
