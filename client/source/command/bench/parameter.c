#include "client/source/command/bench/parameter.h"

#include "common/base/alloc.h"
#include "common/base/buffer.h"
#include "common/base/cleanup.h"
#include "common/base/text.h"

#define DIGITS "0123456789"
#define MAX_DIGITS 18 /* on each side of the point, so that all fit 128 bits */

/* units / 10^places. Binary fractions would make 0.1 + 0.2 miss 0.3. */
struct decimal {
	__int128 units;
	int places;
};

static int add_parameter(struct parameters *parameters, const char *name, struct strv **ret_values,
			 struct error *err)
{
	FOREACH(other, parameters->items, parameters->n)
		if (streq(other->name, name))
			return error_set(err, -EINVAL, "the parameter \"%s\" is given twice", name);

	struct parameter *parameter = PUSH(parameters->items, parameters->n);
	parameter->name = xstrdup(name);
	*ret_values = &parameter->values;
	return 0;
}

int parameters_add_list(struct parameters *parameters, const char *name, const char *list,
			struct error *err)
{
	struct strv *values;

	int r = add_parameter(parameters, name, &values, err);
	if (r < 0)
		return r;
	do {
		SCOPED(buffer) struct buffer value = { 0 };

		for (; *list && *list != ','; list++) {
			list += list[0] == '\\' && (list[1] == ',' || list[1] == '\\');
			buffer_putc(&value, *list);
		}
		strv_add(values, value.data ?: "");
	} while (*list++);
	return 0;
}

static int parse_decimal(const char *text, struct decimal *ret_number, struct error *err)
{
	const char *digits = text + (*text == '-' || *text == '+');
	size_t whole = strspn(digits, DIGITS);
	const char *fraction = digits + whole + (digits[whole] == '.');
	size_t places = strspn(fraction, DIGITS);
	__int128 units = 0;

	if (fraction[places] || whole + places == 0 || MAX(whole, places) > MAX_DIGITS)
		return error_set(err, -EINVAL, "\"%s\" is not a number such as 8 or 0.25", text);
	for (const char *c = digits; *c; c++)
		if (*c != '.')
			units = units * 10 + (*c - '0');
	*ret_number = (struct decimal){ *text == '-' ? -units : units, (int)places };
	return 0;
}

static __int128 in_places(struct decimal number, int places)
{
	for (; number.places < places; number.places++)
		number.units *= 10;
	return number.units;
}

static void add_decimal(struct strv *values, struct decimal number)
{
	__int128 one = in_places((struct decimal){ 1, 0 }, number.places);
	__int128 size = number.units < 0 ? -number.units : number.units;
	AUTO_FREE char *text =
		xasprintf("%s%ju%s%.*ju", number.units < 0 ? "-" : "", (uintmax_t)(size / one),
			  number.places > 0 ? "." : "", number.places, (uintmax_t)(size % one));

	strv_add(values, text);
}

static int count_steps(struct decimal first, struct decimal last, struct decimal step,
		       size_t *ret_steps, struct error *err)
{
	int places = MAX(MAX(first.places, last.places), step.places);
	__int128 span = in_places(last, places) - in_places(first, places);

	if (step.units <= 0)
		return error_set(err, -EINVAL, "the step must be above 0");
	if (span < 0)
		return error_set(err, -EINVAL, "the range is empty: MIN is above MAX");
	if (span / in_places(step, places) >= MAX_VARIANTS)
		return error_set(err, -E2BIG, "the range has more than %d values", MAX_VARIANTS);
	*ret_steps = (size_t)(span / in_places(step, places));
	return 0;
}

int parameters_add_scan(struct parameters *parameters, const char *name, const char *first,
			const char *last, const char *step, struct error *err)
{
	struct decimal from = { 0 }, to = { 0 }, by = { 0 };
	struct strv *values = NULL;
	size_t steps = 0;

	int r = parse_decimal(first, &from, err);
	r = r ?: parse_decimal(last, &to, err);
	r = r ?: parse_decimal(step ?: "1", &by, err);
	if (r == 0 && !step && (from.places > 0 || to.places > 0))
		return error_set(err, -EINVAL, "a range of fractions needs a step, as in -D 0.1");
	r = r ?: count_steps(from, to, by, &steps, err);
	r = r ?: add_parameter(parameters, name, &values, err);
	if (r < 0)
		return r;

	/* Like hyperfine, write the first value with its own places, and sums with the most. */
	int places = MAX(from.places, by.places);
	add_decimal(values, from);
	for (size_t i = 1; i <= steps; i++)
		add_decimal(values, (struct decimal){ in_places(from, places) +
							      (__int128)i * in_places(by, places),
						      places });
	return 0;
}

void parameters_clear(struct parameters *parameters)
{
	FOREACH(parameter, parameters->items, parameters->n) {
		free(parameter->name);
		strv_clear(&parameter->values);
	}
	free(parameters->items);
	*parameters = (struct parameters){ 0 };
}
