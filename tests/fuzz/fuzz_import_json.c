/* hyperfine's JSON, radar lines, and our own json and jsonl. */
#include "tests/fuzz/import_check.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	fuzz_reader(read_hyperfine, data, size);
	fuzz_reader(read_radar_lines, data, size);
	fuzz_reader(read_radar_log, data, size);
	fuzz_reader(read_result_document, data, size);
	fuzz_reader(read_result_lines, data, size);
	return 0;
}
