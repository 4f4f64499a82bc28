#include "client/source/import/import.h"

#include "client/source/import/reader.h"
#include "common/base/alloc.h"
#include "common/base/text.h"

static void drop_intervals(struct result *result)
{
	FOREACH(variant, result->variants, result->n_variants)
		FOREACH(run, variant->runs, variant->n_runs)
			while (run->n_intervals > 0)
				interval_clear(&run->intervals[--run->n_intervals]);
}

static int import_input(struct input *input, const struct import_options *options,
			struct result **ret_result, struct error *err)
{
	struct import_job job = { input, options, result_new(ORIGIN_IMPORTED) };
	import_reader *reader = NULL;

	uint64_t start = input_offset(input);
	int r = detect_reader(input, &reader, err);
	bool follows_text = input_offset(input) > start;
	if (r >= 0)
		r = reader(&job, err);
	if (r < 0) {
		result_free(job.result);
		if (input_is_truncated(input))
			error_fill_remedy(err, "its compressed data is truncated; copy it again");
		return error_prefix(err, r, "%s", input_name(input));
	}
	if (follows_text)
		import_warn(&job, "the text before its JSON was passed over");
	if (options->no_intervals)
		drop_intervals(job.result);
	input_warn_if_truncated(input, &job.result->warnings);
	*ret_result = job.result;
	return 0;
}

int import_file_with(const char *path, const struct import_options *options,
		     struct result **ret_result, struct error *err)
{
	AUTO(input) struct input *input = NULL;

	int r = input_open(path, &input, err);
	return r < 0 ? r : import_input(input, options, ret_result, err);
}

int import_file(const char *path, struct result **ret_result, struct error *err)
{
	return import_file_with(path, &(struct import_options){ 0 }, ret_result, err);
}

static bool same_host(const struct host *a, const struct host *b)
{
	return a && b && streq(a->name, b->name) && streq(a->kernel, b->kernel) &&
	       streq(a->cpu_model, b->cpu_model);
}

static bool has_variant(const struct result *result, size_t among, const char *name)
{
	FOREACH(variant, result->variants, among)
		if (streq(variant->name, name))
			return true;
	return false;
}

/* Move the variants of `more`, which came from `path`, and keep what is true of both. */
static void merge(struct result *all, struct result *more, const char *path)
{
	size_t n_before = all->n_variants;

	FOREACH(variant, more->variants, more->n_variants) {
		if (has_variant(all, n_before, variant->name)) {
			AUTO_FREE char *name = variant->name;
			variant->name = xasprintf("%s (%s)", name, path);
		}
		*PUSH(all->variants, all->n_variants) = *variant;
	}
	more->n_variants = 0;

	all->origin = ORIGIN_IMPORTED;
	string_set(&all->id, NULL);
	if (!same_host(all->host, more->host))
		host_free(STEAL(all->host));
	if (all->user_only != more->user_only)
		strv_add_once(&all->warnings, "only some of the files left kernel mode out");
	all->user_only |= more->user_only;
	dict_extend(&all->tags, &more->tags);
	FOREACH(warning, more->warnings.items, more->warnings.n)
		strv_add_once(&all->warnings, "%s", *warning);
}

int import_files(const struct strv *paths, const struct import_options *options,
		 struct result **ret_result, struct error *err)
{
	AUTO(result) struct result *all = NULL;

	FOREACH(path, paths->items, paths->n) {
		AUTO(result) struct result *one = NULL;

		int r = import_file_with(*path, options, &one, err);
		if (r < 0)
			return r;
		if (all)
			merge(all, one, *path);
		else
			all = STEAL(one);
	}
	*ret_result = STEAL(all);
	return 0;
}
