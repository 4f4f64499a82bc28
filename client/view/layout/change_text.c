#include "client/view/layout/change_text.h"

#include <math.h>
#include <stdarg.h>

#include "common/base/text.h"

static PRINTF_LIKE(1) struct label label_printf(const char *format, ...)
{
	struct label label;
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(label.text, sizeof(label.text), format, arguments);
	va_end(arguments);
	return label;
}

/* Enough to give a number of this size four digits. */
static int decimals_for(double size)
{
	return size > 0 ? (int)fmax(0, fmin(9, 3 - floor(log10(size)))) : 0;
}

struct label text_of_number(double number, const char *unit, const struct scale *scale)
{
	if (!scale)
		return units_number(number, unit);

	double scaled = number / scale->divisor;
	return label_printf("%.*f %s", decimals_for(fabs(scaled)), scaled, scale->suffix);
}

struct label text_of_two(double first, const char *between, double second, const char *unit,
			 const struct scale *scale)
{
	double larger = fmax(fabs(first), fabs(second));
	struct scale common = scale ? *scale : units_choose(unit, larger);
	int decimals = decimals_for(larger / common.divisor);

	if (!unit[0] || larger / common.divisor >= 1e9)
		return label_printf("%s %s %s", units_number(first, unit).text, between,
				    units_number(second, unit).text);
	return label_printf("%.*f %s %.*f %s", decimals, first / common.divisor, between, decimals,
			    second / common.divisor, common.suffix);
}

struct label text_of_observations(const struct observations *observations,
				  const struct scale *scale)
{
	const struct summary *summary = &observations->summary;

	if (summary->n == 0)
		return units_value(observations->present
					   ? &(struct value){ .status = observations->status }
					   : NULL);
	if (summary->n == 1)
		return text_of_number(summary->mean, observations->unit, scale);
	return text_of_two(summary->mean, "±", summary->stdev, observations->unit, scale);
}

struct label text_of_amount(const struct change *change, double amount, const struct scale *scale)
{
	return label_printf("%s%s", amount > 0 ? "+" : "",
			    text_of_number(amount, change_unit(change), scale).text);
}

static struct label text_of_percent(double share)
{
	double percent = 100 * share, size = fabs(percent);

	if (size >= 1e9)
		return label_printf("%c∞", percent > 0 ? '+' : '-');
	if (percent == 0)
		return label_printf("0%%");
	/* A change that is not zero must not print as zero. */
	if (size < 0.01)
		return label_printf("%+.1g%%", percent);
	return label_printf("%+.*f%%", size >= 100 ? 0 : size >= 10 ? 1 : 2, percent);
}

static bool has_percent(const struct change *change, double amount)
{
	return fabs(change_share(change, amount)) < 1e7;
}

struct label text_of_share(const struct change *change, double amount, const struct scale *scale)
{
	return has_percent(change, amount) ? text_of_percent(change_share(change, amount))
					   : text_of_amount(change, amount, scale);
}

struct label text_of_interval(const struct change *change, const struct scale *scale)
{
	if (!change_has_interval(change))
		return (struct label){ "" };
	if (change->base.summary.mean != 0 && has_percent(change, change->estimate.difference))
		return label_printf("[%s, %s]", text_of_percent(change->relative.low).text,
				    text_of_percent(change->relative.high).text);
	return label_printf("[%s, %s]", text_of_share(change, change->estimate.low, scale).text,
			    text_of_share(change, change->estimate.high, scale).text);
}

const char *text_of_verdict(const struct change *change)
{
	bool is_time = streq(change->metric, "wall-clock");

	switch (change->verdict) {
	case VERDICT_UNTESTED:
		return "single run";
	case VERDICT_NO_DIFFERENCE:
		if (change->base.slack + change->new.slack > 0)
			return "upper bounds only";
		return change_is_too_noisy(change) ? "too noisy to tell" : "no difference";
	case VERDICT_LOWER:
		return is_time ? "faster" : "lower";
	case VERDICT_HIGHER:
		return is_time ? "slower" : "higher";
	default:
		return "not comparable";
	}
}

enum style style_of_change(const struct change *change)
{
	if (change_is_worse(change))
		return STYLE_BAD;
	if (change_is_better(change))
		return STYLE_GOOD;
	return change->verdict == VERDICT_NO_DIFFERENCE ? STYLE_DIM : STYLE_DOUBTFUL;
}

void grid_add_observations(struct grid *grid, const struct observations *observations,
			   const struct scale *scale)
{
	bool is_marked = observations->summary.n > 0 && observations->status != STATUS_COUNTED;

	grid_add(grid, style_of_value(&(struct value){ .status = observations->status }), "%s%s%s",
		 is_marked ? status_names[observations->status] : "", is_marked ? " " : "",
		 text_of_observations(observations, scale).text);
}

void grid_add_change(struct grid *grid, const struct change *change, const struct scale *scale)
{
	enum style style = style_of_change(change);

	grid_add(grid, style, "%s",
		 change->problem ? ""
				 : text_of_share(change, change->estimate.difference, scale).text);
	grid_add(grid, STYLE_DIM, "%s", text_of_interval(change, scale).text);
	grid_add(grid, style, "%s", text_of_verdict(change));
}

enum style style_of_outcome(enum outcome outcome)
{
	return outcome == OUTCOME_PASSED         ? STYLE_GOOD
	       : outcome == OUTCOME_INCONCLUSIVE ? STYLE_DOUBTFUL
						 : STYLE_BAD;
}
