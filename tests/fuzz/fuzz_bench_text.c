/* What bench and compare parse from their command lines. */
#include <stdint.h>
#include <string.h>

#include "client/analysis/gate.h"
#include "client/source/command/bench/parameter.h"
#include "client/source/command/bench/words.h"
#include "common/base/alloc.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO_FREE char *text = xstrndup((const char *)data, size);
	SCOPED(parameters) struct parameters parameters = { 0 };
	SCOPED(gates) struct gates gates = { 0 };
	SCOPED(strv) struct strv words = { 0 };
	SCOPED(dict) struct dict values = { 0 };
	struct error err;

	words_split(text, &words, &err);
	gates_parse(&gates, text, &err);
	parameters_add_list(&parameters, "x", text, &err);
	dict_set(&values, "x", "{x}");
	free(words_substitute(text, &values));

	char *step = text;
	const char *first = strsep(&step, "\n"), *last = strsep(&step, "\n");
	if (last)
		parameters_add_scan(&parameters, "y", first, last, step, &err);
	return 0;
}
