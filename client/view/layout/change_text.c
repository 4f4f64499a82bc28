#include "client/view/layout/change_text.h"

#include <math.h>
#include <stdarg.h>

#include "common/base/alloc.h"
#include "common/base/buffer.h"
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

struct label text_of_share(const struct change *change, double amount, const struct scale *scale)
{
	double percent = 100 * change_share(change, amount), size = fabs(percent);

	if (!isfinite(percent) || size >= 1e9)
		return text_of_amount(change, amount, scale);
	if (percent == 0)
		return label_printf("0%%");
	/* A change that is not zero must not print as zero. */
	if (size < 0.01)
		return label_printf("%+.1g%%", percent);
	return label_printf("%+.*f%%", size >= 100 ? 0 : size >= 10 ? 1 : 2, percent);
}

struct label text_of_interval(const struct change *change, const struct scale *scale)
{
	if (!change_has_interval(change))
		return (struct label){ "" };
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
		return "no difference";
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

char *text_of_judgement(const struct judgement *judgement)
{
	const struct change *change = judgement->change;
	const struct gate *gate = judgement->gate;
	double difference = change->estimate.difference;
	struct buffer text = { 0 };

	if (judgement->outcome == OUTCOME_UNJUDGED)
		return xasprintf("%s cannot be judged: %s", gate->metric, judgement->problem);

	buffer_printf(
		&text, "%s changed by %s, %s the limit of %s", gate->metric,
		(gate->relative ? text_of_share : text_of_amount)(change, difference, NULL).text,
		judgement->outcome == OUTCOME_PASSED ? "within" : "over", gate->text);
	if (change->verdict == VERDICT_UNTESTED)
		buffer_puts(&text, " (a single run on a side: judged by the values alone)");
	if (judgement->outcome == OUTCOME_INCONCLUSIVE)
		buffer_printf(&text,
			      ", but its interval includes zero; %s %s runs on each side would "
			      "settle it",
			      judgement->runs_needed < RUNS_NEEDED_MAX ? "about" : "only more than",
			      units_plain((double)judgement->runs_needed).text);
	return buffer_steal(&text);
}

enum style style_of_outcome(enum outcome outcome)
{
	return outcome == OUTCOME_PASSED         ? STYLE_GOOD
	       : outcome == OUTCOME_INCONCLUSIVE ? STYLE_DOUBTFUL
						 : STYLE_BAD;
}
