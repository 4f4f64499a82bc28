/* A formula that parses must keep its value when it is printed and parsed again. */
#include <math.h>

#include "common/base/alloc.h"
#include "common/model/formula.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static double length_of(void *userdata, const char *name)
{
	return (double)strlen(name);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO_FREE char *text = xstrndup((const char *)data, size);
	AUTO(formula) struct formula *first = NULL, *second = NULL;
	SCOPED(buffer) struct buffer printed = { 0 };
	struct error err;

	if (formula_parse(text, &first, &err) < 0)
		return 0;
	formula_rewrite(first, NULL, NULL, NULL, &printed);

	int r = formula_parse(printed.data, &second, &err);
	if (r == -E2BIG)
		return 0;
	if (r < 0)
		abort();

	double before = formula_evaluate(first, length_of, NULL);
	double after = formula_evaluate(second, length_of, NULL);
	if (before != after && !(isnan(before) && isnan(after)))
		abort();
	return 0;
}
