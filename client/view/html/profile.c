/* Where the work went: processes by command, functions and regions, as means over the runs. */
#include <math.h>

#include "client/view/html/page.h"
#include "client/view/html/plot.h"
#include "client/view/html/sections.h"
#include "common/base/alloc.h"
#include "common/base/buffer.h"
#include "common/base/text.h"
#include "common/model/summary.h"

#define MOST_BARS 20
#define MOST_FIGURES 8
#define ERRORS_IN_INTERVAL 1.96 /* for 95% */

/* The parts of one name and group, in all runs. */
struct entry_sum {
	const struct part *part;
	size_t n_parts;
	struct metrics sum;
	const struct value *value; /* of the metric that is being drawn */
};

struct profile {
	struct entry_sum *entries;
	size_t n, n_runs;
	struct metrics total; /* of the runs */
	struct strv metrics;
};

static void profile_clear(struct profile *profile)
{
	FOREACH(entry, profile->entries, profile->n)
		metrics_clear(&entry->sum);
	free(profile->entries);
	metrics_clear(&profile->total);
	strv_clear(&profile->metrics);
}

static int by_name(const void *left, const void *right)
{
	const struct part *a = *(const struct part *const *)left,
			  *b = *(const struct part *const *)right;

	return strcmp(a->name ?: "", b->name ?: "") ?: strcmp(a->group ?: "", b->group ?: "");
}

static double number_of(const struct entry_sum *entry)
{
	return value_is_known(entry->value) ? entry->value->number : -INFINITY;
}

static int largest_first(const void *left, const void *right)
{
	const struct entry_sum *a = left, *b = right;

	return (number_of(a) < number_of(b)) - (number_of(a) > number_of(b))
		       ?: by_name(&a->part, &b->part);
}

/* Times come first, and of a process its CPU time: processes overlap, and so do their lives. */
static void choose_metrics(struct profile *profile, bool with_wall_clock)
{
	for (int pass = 0; pass < 3; pass++) {
		FOREACH(entry, profile->entries, profile->n) {
			FOREACH(value, entry->sum.values, entry->sum.n) {
				int turn =
					streq(value->name, "calls") ? 2 : !streq(value->unit, "s");

				if (turn == pass && value->kind == VALUE_COUNT &&
				    value_is_known(value) && value->number != 0 &&
				    profile->metrics.n < MOST_FIGURES &&
				    (with_wall_clock || !streq(value->name, "wall-clock")))
					strv_add_once(&profile->metrics, "%s", value->name);
			}
		}
	}
}

static void profile_fill(struct profile *profile, const struct variant *variant,
			 enum part_sort sort)
{
	AUTO_FREE const struct part **parts = NULL;
	size_t n = 0;

	FOREACH(run, variant->runs, variant->n_runs) {
		size_t n_before = n;

		if (variant->n_runs > 1 && !variant_run_succeeded(variant, run))
			continue;
		FOREACH(part, run->parts.items, run->parts.n)
			if (html_part_sort(part) == sort)
				*PUSH(parts, n) = part;
		/* A run with no regions spent 0 in each. One with no profile is left out. */
		if (n == n_before && sort != SORT_REGION)
			continue;
		profile->n_runs++;
		metrics_accumulate(&profile->total, &run->metrics);
	}
	if (!parts)
		return;
	qsort(parts, n, sizeof(const struct part *), by_name);
	for (size_t i = 0; i < n; i++) {
		if (i == 0 || by_name(&parts[i - 1], &parts[i]) != 0)
			PUSH(profile->entries, profile->n)->part = parts[i];

		struct entry_sum *entry = &profile->entries[profile->n - 1];
		entry->n_parts++;
		metrics_accumulate(&entry->sum, &parts[i]->metrics);
	}
	choose_metrics(profile, sort == SORT_REGION);
}

/* What stands under an entry's name. */
static char *describe_entry(const struct profile *profile, const struct entry_sum *entry)
{
	const struct value *calls = metrics_find(&entry->sum, "calls");
	enum part_sort sort = html_part_sort(entry->part);
	double n = (sort == SORT_REGION && calls ? calls->number : (double)entry->n_parts) /
		   (double)profile->n_runs;

	if (sort == SORT_FUNCTION)
		return xstrdup(entry->part->group ?: "");
	return xasprintf("%s %s", units_plain(n).text,
			 sort == SORT_REGION ? (n == 1 ? "call" : "calls")
					     : (n == 1 ? "process" : "processes"));
}

static double margin_of(const struct profile *profile, const struct entry_sum *entry)
{
	return ERRORS_IN_INTERVAL * entry->value->error / (double)profile->n_runs;
}

/* The whisker already says that a sampled value is an estimate. */
static enum status status_to_draw(const struct value *value)
{
	bool is_sampled = value->n_samples > 0 || value->error > 0;

	return is_sampled && value->status == STATUS_SCALED ? STATUS_COUNTED : value->status;
}

static void print_entry(FILE *out, const struct axis *x, const struct profile *profile,
			const struct entry_sum *entry)
{
	const struct value *value = entry->value,
			   *total = metrics_find(&profile->total, value->name);
	double mean = value->number / (double)profile->n_runs, margin = margin_of(profile, entry);
	AUTO_FREE char *detail = describe_entry(profile, entry);
	SCOPED(buffer) struct buffer text = { 0 };

	buffer_puts(&text, units_number(mean, value->unit).text);
	if (value_is_known(total) && total->number > 0)
		buffer_printf(&text, " (%.1f%%)", 100 * value->number / total->number);
	if (value->n_samples > 0)
		buffer_printf(&text, ", %s samples", units_plain(value->n_samples).text);
	lane_begin_with(out, x, entry->part->name ?: "unnamed", detail);
	lane_bar(out, x, mean, status_to_draw(value));
	lane_whisker(out, x, (struct extent){ mean - margin, mean + margin, true }, "mean");
	lane_end(out, "", text.data);
}

static void print_figure(FILE *out, struct profile *profile, const char *metric, const char *noun)
{
	SCOPED(strv) struct strv remarks = { 0 };
	struct extent extent = { .is_set = true };
	unsigned used = 0;
	size_t n = 0;

	FOREACH(entry, profile->entries, profile->n) {
		entry->value = metrics_find(&entry->sum, metric);
		if (!value_is_known(entry->value))
			continue;
		n++;
		extent_add(&extent, entry->value->number / (double)profile->n_runs +
					    margin_of(profile, entry));
		if (entry->value->n_samples > 0)
			strv_add_once(&remarks, "estimated from samples, with 95%% intervals");
		used |= 1U << status_to_draw(entry->value);
	}
	qsort(profile->entries, profile->n, sizeof(*profile->entries), largest_first);
	if (profile->n_runs > 1)
		strv_add_once(&remarks, "mean of %zu runs", profile->n_runs);
	if (n > MOST_BARS)
		strv_add_once(&remarks, "the highest %d of %s", MOST_BARS,
			      units_plain((double)n).text);
	if (n < profile->n)
		strv_add_once(&remarks, "%zu more have no number", profile->n - n);

	AUTO_FREE char *title = xasprintf("%s by %s", metric, noun),
		       *remark = strv_join(&remarks, "; ");
	struct axis x = axis_around(extent, profile->entries->value->unit);
	figure_begin(out, title, remark);
	FOREACH(entry, profile->entries, MIN(n, MOST_BARS))
		print_entry(out, &x, profile, entry);
	lanes_axis(out, &x);
	figure_end(out, used);
}

void html_profiles(FILE *out, const struct variant *variant)
{
	static const struct {
		enum part_sort sort;
		const char *heading, *noun;
	} sections[] = { { SORT_REGION, "Regions", "region" },
			 { SORT_FUNCTION, "Functions", "function" },
			 { SORT_PROCESS, "Processes", "command" } };

	FOREACH(section, &sections[0], ARRAY_SIZE(sections)) {
		SCOPED(profile) struct profile profile = { 0 };

		profile_fill(&profile, variant, section->sort);
		if (profile.metrics.n == 0)
			continue;
		page_element(out, "h3", NULL, "%s", section->heading);
		if (section->sort == SORT_REGION)
			page_element(
				out, "p", "note",
				"Regions may overlap, so their shares of the whole need not add up.");
		print_figure(out, &profile, profile.metrics.items[0], section->noun);
		FOREACH(metric, profile.metrics.items + 1, profile.metrics.n - 1) {
			page_fold(out, "%s", *metric);
			print_figure(out, &profile, *metric, section->noun);
			page_fold_end(out);
		}
	}
}
