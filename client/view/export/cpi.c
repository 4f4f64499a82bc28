/* The lines of Linux's stat-cpi.py: for each interval, one for each CPU or thread. */
#include "client/view/layout/format.h"
#include "common/base/alloc.h"
#include "common/base/buffer.h"
#include "common/base/clock.h"
#include "common/base/log.h"
#include "common/base/text.h"

#define MOST_NAMES_LISTED 12

struct pair {
	const struct value *cycles, *instructions;
	const struct value *cpi; /* may be NULL */
};

static const struct value *find_with(const struct metrics *metrics, const char *stem,
				     const char *modifiers)
{
	FOREACH(value, metrics->values, metrics->n) {
		const char *rest = text_after(value->name, stem);

		if (rest && streq(rest, modifiers))
			return value;
	}
	return NULL;
}

/* The first cycles that has instructions with the same modifiers. */
static bool find_pair(const struct metrics *metrics, struct pair *ret_pair)
{
	FOREACH(value, metrics->values, metrics->n) {
		const char *modifiers =
			text_after(value->name, "cycles") ?: text_after(value->name, "cpu-cycles");

		if (!modifiers || (modifiers[0] && modifiers[0] != ':'))
			continue;
		*ret_pair = (struct pair){ value, find_with(metrics, "instructions", modifiers),
					   find_with(metrics, "cpi", modifiers) };
		if (ret_pair->instructions)
			return true;
	}
	return false;
}

static int lacks_pair(const struct metrics *metrics, struct error *err)
{
	SCOPED(buffer) struct buffer names = { 0 };

	FOREACH(value, metrics->values, MIN(metrics->n, MOST_NAMES_LISTED))
		buffer_printf(&names, "%s%s", names.size ? ", " : "", value->name);
	error_fill(err, ERROR_LOCAL, "",
		   "CPI takes cycles and instructions with the same modifiers, and these are %s%s",
		   names.data ?: "no events", metrics->n > MOST_NAMES_LISTED ? " and more" : "");
	return error_advise(err, -ENODATA, "count them with -e cycles,instructions");
}

static int check_pair(const struct metrics *metrics, struct pair *ret_pair, struct error *err)
{
	if (!find_pair(metrics, ret_pair))
		return lacks_pair(metrics, err);

	const struct value *worse = ret_pair->instructions->status > ret_pair->cycles->status
					    ? ret_pair->instructions
					    : ret_pair->cycles;
	if (worse->status != STATUS_UNSUPPORTED)
		return 0;
	error_fill(err, ERROR_LOCAL, "", "no CPI without %s: %s", worse->name,
		   worse->reason ?: "it is unsupported");
	return error_advise(err, -ENODATA, "count on a machine that has hardware counters");
}

static bool has_quotient(const struct pair *pair)
{
	if (pair->cpi)
		return value_is_known(pair->cpi);
	/* If only one of them missed a part of the target, they are counts of different things. */
	return value_is_known(pair->cycles) && value_is_known(pair->instructions) &&
	       pair->instructions->number > 0 &&
	       (pair->cycles->status == STATUS_PARTIAL) ==
		       (pair->instructions->status == STATUS_PARTIAL);
}

static void print_count(FILE *out, const struct value *value, const char *after)
{
	if (value_is_known(value))
		fprintf(out, "%.0f%s", value->number, after);
	else
		fprintf(out, "-%s", after);
}

static void print_line(FILE *out, double seconds, int cpu, int thread, const struct pair *pair)
{
	fprintf(out, "%15f: cpu %d, thread %d -> cpi ", seconds, cpu, thread);
	if (has_quotient(pair))
		fprintf(out, "%f (", pair->cycles->number / pair->instructions->number);
	else
		fputs("n/a (", out);
	print_count(out, pair->cycles, "/");
	print_count(out, pair->instructions, ")\n");
}

static int compare_parts(const void *a, const void *b)
{
	const struct part *p = a, *q = b;

	if (p->cpu != q->cpu)
		return p->cpu < q->cpu ? -1 : 1;
	return (p->thread > q->thread) - (p->thread < q->thread);
}

static int print_round(struct view *view, double seconds, const struct metrics *metrics,
		       const struct parts *parts, struct error *err)
{
	struct pair pair;

	int r = check_pair(metrics, &pair, err);
	if (r < 0)
		return r;
	/* The line has no room for the name of a core or a socket. */
	if (parts->n == 0 || (parts->items->cpu == NONE && parts->items->thread == NONE)) {
		print_line(view->out, seconds, NONE, NONE, &pair);
		return 0;
	}

	AUTO_FREE struct part *sorted = xmemdup(parts->items, parts->n * sizeof(*sorted));
	qsort(sorted, parts->n, sizeof(*sorted), compare_parts);
	FOREACH(part, sorted, parts->n)
		if (find_pair(&part->metrics, &pair))
			print_line(view->out, seconds, part->cpu, part->thread, &pair);
	return 0;
}

static int print_interval(struct view *view, const struct interval *interval, struct error *err)
{
	return print_round(view, ns_to_s(interval->end_ns), &interval->metrics, &interval->parts,
			   err);
}

/* The line has no room for a status either. */
static void warn_of_status(const struct value *value)
{
	if (value->status == STATUS_SCALED)
		log_warning("%s: estimated from part of the time", value->name);
	else if (value->status != STATUS_COUNTED)
		log_warning("%s: %s", value->name, value->reason ?: status_names[value->status]);
}

static int print_totals(struct view *view, const struct run *run, bool streamed, struct error *err)
{
	const struct value *wall = metrics_find(&run->metrics, "wall-clock");
	struct pair pair;

	int r = check_pair(&run->metrics, &pair, err);
	if (r < 0)
		return r;
	warn_of_status(pair.cycles);
	warn_of_status(pair.instructions);
	if (streamed || run->n_intervals > 0)
		return 0;
	return print_round(view, value_is_known(wall) ? wall->number : 0, &run->metrics,
			   &run->parts, err);
}

static int print_result(struct view *view, const struct result *result, struct error *err)
{
	size_t n_stored = 0;

	FOREACH(variant, result->variants, result->n_variants)
		FOREACH(run, variant->runs, variant->n_runs)
			n_stored += run->n_intervals;
	FOREACH(variant, result->variants, result->n_variants) {
		FOREACH(run, variant->runs, variant->n_runs) {
			int r = print_totals(view, run, view->n_intervals > n_stored, err);
			if (r < 0)
				return r;
		}
	}
	return 0;
}

const struct format format_cpi = {
	.name = "cpi",
	.summary = "The lines of Linux's stat-cpi.py",
	.interval = print_interval,
	.result = print_result,
};
