#include "common/model/profile.h"

#include <math.h>

#include "common/base/alloc.h"
#include "common/base/text.h"

#define REASON_REST "lost samples, and what each thread did after its last sample"
#define REASON_REST_OF_TIME "any time that a hypervisor took, " REASON_REST
#define REASON_REST_USER_ONLY "time in the kernel, which could not be sampled, and " REASON_REST
#define REASON_WITHHELD "the process was no longer yours to trace"

const char *const code_kind_names[] = { "any", "kernel", "withheld", "file", "memory" };

/* The rows that make one part. */
struct share {
	int pid;
	const char *name, *group, *remark;
	uint64_t samples[PROFILE_MAX_EVENTS];
	bool is_rest;
};

/* How each event's samples become numbers. */
struct division {
	const struct profile *profile;
	const struct metrics *totals;
	uint64_t n_samples[PROFILE_MAX_EVENTS];
};

void profile_free(struct profile *profile)
{
	if (!profile)
		return;
	FOREACH(event, &profile->events[0], profile->n_events)
		free(event->name);
	FOREACH(file, profile->files, profile->n_files) {
		free(file->path);
		free(file->build_id);
	}
	FOREACH(row, profile->rows, profile->n_rows)
		free(row->command);
	free(profile->files);
	free(profile->rows);
	strv_clear(&profile->texts);
	free(profile);
}

const char *profile_keep(struct profile *profile, const char *text)
{
	struct strv *texts = &profile->texts;

	if (!text)
		return NULL;
	/* Neighbouring rows tend to lie in one function. */
	if (texts->n == 0 || !streq(texts->items[texts->n - 1], text))
		strv_add(texts, text);
	return texts->items[texts->n - 1];
}

static int compare_optional(const char *a, const char *b)
{
	return a == b ? 0 : strcmp(a ?: "", b ?: "");
}

bool profile_path_is_file(const char *path)
{
	/* The kernel's names for memory that is anonymous, or is shared without a file. */
	static const char *const others[] = { "//", "/dev/zero", "/memfd:", "/anon_hugepage",
					      "/SYSV" };

	FOREACH(prefix, &others[0], ARRAY_SIZE(others))
		if (text_after(path, *prefix))
			return false;
	return path[0] == '/' || streq(path, PROFILE_VDSO);
}

struct profile_file profile_file_copy(const struct profile_file *file)
{
	return (struct profile_file){ xstrdup(file->path), xstrdup(file->build_id), file->inode };
}

size_t profile_add_file(struct profile *profile, const struct profile_file *file)
{
	FOREACH(known, profile->files, profile->n_files)
		if (known->inode == file->inode && streq(known->path, file->path) &&
		    compare_optional(known->build_id, file->build_id) == 0)
			return known - profile->files;
	*PUSH(profile->files, profile->n_files) = profile_file_copy(file);
	return profile->n_files - 1;
}

static struct share share_of_row(const struct profile *profile, const struct profile_row *row)
{
	struct share share = {
		.pid = profile->by_process ? row->pid : 0,
		.name = profile->by_function ? row->function ?: PROFILE_NO_SYMBOL : row->command,
		.group = row->binary,
		.remark = row->code == CODE_WITHHELD ? REASON_WITHHELD : row->remark,
	};

	if (row->code == CODE_KERNEL)
		share.name = PROFILE_KERNEL;
	memcpy(share.samples, row->samples, sizeof(share.samples));
	return share;
}

static int compare_labels(const void *left, const void *right)
{
	const struct share *a = left, *b = right;

	return (a->pid > b->pid) - (a->pid < b->pid)
		       ?: compare_optional(a->name, b->name)
			  ?: compare_optional(a->group, b->group);
}

static int compare_sizes(const void *left, const void *right)
{
	const struct share *a = left, *b = right;

	for (size_t i = 0; i < PROFILE_MAX_EVENTS; i++)
		if (a->samples[i] != b->samples[i])
			return a->samples[i] > b->samples[i] ? -1 : 1;
	return compare_labels(a, b);
}

/* One for each label, largest first, and then the rest. The caller frees them. */
static struct share *collect_shares(const struct profile *profile, size_t *ret_n)
{
	struct share *shares = xcalloc(profile->n_rows + 1, sizeof(*shares));
	size_t n = 0;

	for (size_t i = 0; i < profile->n_rows; i++)
		shares[i] = share_of_row(profile, &profile->rows[i]);
	qsort(shares, profile->n_rows, sizeof(*shares), compare_labels);
	FOREACH(share, shares, profile->n_rows) {
		if (n == 0 || compare_labels(&shares[n - 1], share) != 0) {
			shares[n++] = *share;
			continue;
		}
		for (size_t i = 0; i < profile->n_events; i++)
			shares[n - 1].samples[i] += share->samples[i];
	}
	qsort(shares, n, sizeof(*shares), compare_sizes);

	shares[n++] = (struct share){ .name = PROFILE_UNKNOWN, .is_rest = true };
	*ret_n = n;
	return shares;
}

/*
 * A sample stands for its period. If the event had to share a counter, or its samples say more
 * than was counted, only their proportions can be trusted.
 */
static double sample_weight(const struct division *division, size_t index,
			    const struct value *total)
{
	const struct profile_event *event = &division->profile->events[index];
	double all = (double)division->n_samples[index] + (double)event->lost;

	if (all > 0 && (total->status == STATUS_SCALED || all * event->weight > total->number))
		return total->number / all;
	return event->weight;
}

static void estimate(const struct division *division, size_t index, const struct share *share,
		     const struct value *total, struct value *value)
{
	const struct profile_event *event = &division->profile->events[index];
	double weight = sample_weight(division, index, total);
	double all = (double)division->n_samples[index], n = (double)share->samples[index];

	value->number = share->is_rest ? fmax(total->number - all * weight, 0) : n * weight;
	string_set(&value->reason, share->remark);
	if (division->profile->is_exact)
		return;

	if (share->is_rest) {
		n = weight > 0 ? fmin(value->number / weight, all) : 0;
		string_set(&value->reason, event->is_user_only       ? REASON_REST_USER_ONLY
					   : streq(total->unit, "s") ? REASON_REST_OF_TIME
								     : REASON_REST);
	}
	if (total->status == STATUS_PARTIAL)
		string_set(&value->reason, total->reason);
	value->status = MAX(total->status, STATUS_SCALED);
	value->n_samples = (uint32_t)MIN(share->samples[index], UINT32_MAX);
	/* Binomial, but never below one sample: that much can be missed. */
	if (event->period > 1 || total->status == STATUS_SCALED)
		value->error =
			weight * sqrt(fmax(all > 0 && !share->is_rest ? n * (1 - n / all) : n, 1));
}

static struct value *add_like(struct metrics *into, const struct value *total)
{
	struct value *value = metrics_add(into, total->name, total->unit, 0);

	value->kind = total->kind;
	value->higher_is_better = total->higher_is_better;
	value->is_implausible = total->is_implausible;
	string_set(&value->formula, total->formula);
	return value;
}

static void divide_counts(const struct division *division, const struct share *share,
			  const struct metrics *totals, struct metrics *into)
{
	const struct profile *profile = division->profile;

	FOREACH(total, totals->values, totals->n) {
		if (!value_is_known(total))
			continue;
		for (size_t i = 0; total->kind == VALUE_COUNT && i < profile->n_events; i++)
			if (streq(profile->events[i].name, total->name))
				estimate(division, i, share, total, add_like(into, total));
		if (total->kind == VALUE_LEVEL && totals != division->totals)
			metrics_add_copy(into, total);
	}
}

/* Move each estimate among `inputs` by its error, and add up what that does to the formula. */
static double variance_from(struct value *formula, struct metrics *inputs,
			    const struct metrics *siblings, uint32_t *fewest_samples)
{
	double centre = formula->number, variance = 0;

	FOREACH(input, inputs->values, inputs->n) {
		double number = input->number;

		if (input->kind != VALUE_COUNT || input->error == 0)
			continue;
		input->number += input->error;
		value_derive(formula, siblings);
		input->number = number;
		if (value_is_known(formula) && formula->number != centre) {
			variance += pow(formula->number - centre, 2);
			*fewest_samples = MIN(*fewest_samples, input->n_samples);
		}
	}
	value_derive(formula, siblings);
	return variance;
}

static void derive_with_error(struct value *formula, struct metrics *siblings)
{
	uint32_t fewest = UINT32_MAX;

	value_derive(formula, siblings);
	if (!value_is_known(formula))
		return;
	double variance = variance_from(formula, &formula->inputs, siblings, &fewest) +
			  variance_from(formula, siblings, siblings, &fewest);
	formula->error = sqrt(variance);
	formula->n_samples = fewest == UINT32_MAX ? 0 : fewest;
}

/* `formulas` names those to evaluate; NULL for all. */
static void fill_share(const struct division *division, const struct share *share,
		       const struct strv *formulas, struct metrics *into)
{
	const struct metrics *totals = division->totals;

	divide_counts(division, share, totals, into);
	FOREACH(total, totals->values, totals->n) {
		if (total->kind != VALUE_FORMULA || !total->formula || !value_is_known(total) ||
		    (formulas && !strv_contains(formulas, total->name)))
			continue;

		struct value *value = add_like(into, total);
		divide_counts(division, share, &total->inputs, &value->inputs);
		derive_with_error(value, into);
	}
}

/* Those that need nothing but sampled events. One that needs the wall clock has no parts. */
static void choose_formulas(const struct division *division, struct strv *into)
{
	SCOPED(metrics) struct metrics whole = { 0 };
	struct share share = { 0 };

	memcpy(share.samples, division->n_samples, sizeof(share.samples));
	fill_share(division, &share, NULL, &whole);
	FOREACH(value, whole.values, whole.n)
		if (value->kind == VALUE_FORMULA && value_is_known(value))
			strv_add(into, value->name);
}

static struct part *part_for(const struct profile *profile, const struct share *share,
			     struct parts *parts, size_t n_earlier)
{
	FOREACH(part, parts->items, n_earlier) {
		const struct share label = { part->pid, part->name, .group = part->group };

		if (part_kind(part) != PART_REGION && compare_labels(&label, share) == 0)
			return part;
	}

	struct part *part = parts_add(parts, NONE, NONE, share->name);
	part->pid = share->pid;
	part->group = xstrdup(share->group);
	part->is_function = profile->by_function;
	return part;
}

void profile_add_parts(const struct profile *profile, struct run *run)
{
	if (!profile)
		return;

	struct division division = { .profile = profile, .totals = &run->metrics };
	SCOPED(strv) struct strv formulas = { 0 };
	size_t n_shares, n_earlier = run->parts.n;
	AUTO_FREE struct share *shares = collect_shares(profile, &n_shares);

	FOREACH(share, shares, n_shares)
		for (size_t i = 0; i < profile->n_events; i++)
			division.n_samples[i] += share->samples[i];
	choose_formulas(&division, &formulas);

	FOREACH(share, shares, n_shares) {
		SCOPED(metrics) struct metrics values = { 0 };

		fill_share(&division, share, &formulas, &values);
		if (values.n == 0 ||
		    (profile->is_exact && share->is_rest && values.values[0].number == 0))
			continue;

		struct part *part = part_for(profile, share, &run->parts, n_earlier);
		FOREACH(value, values.values, values.n)
			metrics_add_copy(&part->metrics, value);
	}
}
