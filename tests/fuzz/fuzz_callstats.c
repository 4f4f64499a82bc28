/* The readers of traces and of V8's table, and the reports of what they accept. */
#include <assert.h>

#include "client/source/callstats/callstats.h"
#include "client/view/html/html.h"
#include "client/view/text/rows.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO(input) struct input *input = NULL;
	AUTO(result) struct result *result = NULL;
	struct error err = { 0 };

	if (input_open_bytes(data, size, &input, &err) < 0 ||
	    callstats_import(input, &result, &err) < 0) {
		assert(err.message[0]);
		return 0;
	}
	assert(result_has_rows(result));

	AUTO_FCLOSE FILE *out = fopen("/dev/null", "we");
	rows_print_csv(&(struct view){ .out = out }, result, NULL, &err);
	html_result(&(struct view){ .out = out }, result, &err);
	return 0;
}
