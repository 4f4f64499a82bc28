#include "client/source/callstats/telemetry.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <inttypes.h>

#include "common/base/alloc.h"
#include "common/base/cleanup.h"
#include "common/base/file.h"
#include "common/base/parse.h"
#include "common/base/text.h"

/* By preference. A results.json beside a gzip file was unpacked from it, or from an older one. */
static const char *const trace_patterns[] = { "*.json.gz", "*_converted.json", "*.gz", "*.json" };

static int list_directory(const char *path, struct strv *names, struct error *err)
{
	int r = file_list_at(AT_FDCWD, path, names);

	if (r < 0)
		return error_set(err, r, "cannot read %s: %s", path, strerror(-r));
	strv_sort(names);
	return 0;
}

static int find_trace(const char *directory, struct strv *paths, struct error *err)
{
	SCOPED(strv) struct strv names = { 0 };

	int r = list_directory(directory, &names, err);
	if (r < 0)
		return error_advise(err, r, "did that run fail, or was tracing off?");

	FOREACH(pattern, trace_patterns, ARRAY_SIZE(trace_patterns)) {
		const char *found = NULL;

		FOREACH(name, names.items, names.n) {
			if (fnmatch(*pattern, *name, 0) != 0 || fnmatch("*.pb.gz", *name, 0) == 0)
				continue;
			if (found) {
				error_fill(err, ERROR_LOCAL, "", "%s holds both %s and %s",
					   directory, found, *name);
				return error_advise(
					err, -EINVAL,
					"name the traces: perfmonctl callstats FILE...");
			}
			found = *name;
		}
		if (found) {
			strv_add_once(paths, "%s/%s", directory, found);
			return 0;
		}
	}
	error_fill(err, ERROR_LOCAL, "", "%s holds no JSON trace", directory);
	return error_advise(err, -ENOENT, "\"traceconv json\" converts a Perfetto trace");
}

static int compare_numbers(const void *left, const void *right)
{
	uint64_t a = *(const uint64_t *)left, b = *(const uint64_t *)right;

	return (a > b) - (a < b);
}

/* The N of each name that is PREFIX + N, rising. */
static uint64_t *run_numbers(const struct strv *names, const char *prefix, size_t *ret_n)
{
	uint64_t *numbers = NULL, number;
	size_t n = 0;

	FOREACH(name, names->items, names->n) {
		const char *rest = text_after(*name, prefix);

		if (rest && rest[0] != '0' && parse_u64(rest, &number) == 0)
			*PUSH(numbers, n) = number;
	}
	if (numbers)
		qsort(numbers, n, sizeof(*numbers), compare_numbers);
	*ret_n = n;
	return numbers;
}

static int explain_no_runs(const char *artifacts, const struct strv *names, const char *story,
			   struct error *err)
{
	SCOPED(strv) struct strv stories = { 0 };

	FOREACH(name, names->items, names->n) {
		const char *last = strrchr(*name, '_');

		if (last && streq(last, "_1"))
			strv_add_once(&stories, "%.*s", (int)(last - *name), *name);
	}

	AUTO_FREE char *list = strv_join(&stories, ", ");
	error_fill(err, ERROR_LOCAL, "", "%s has no runs of the story \"%s\"", artifacts, story);
	return error_advise(err, -ENOENT, "it has runs of %s", list[0] ? list : "no story");
}

int telemetry_find_traces(const char *directory, const char *story, uint64_t repeats,
			  struct strv *paths, struct strv *warnings, struct error *err)
{
	AUTO_FREE char *artifacts = xasprintf("%s/artifacts", directory);
	AUTO_FREE char *prefix = xasprintf("%s_", story);
	SCOPED(strv) struct strv names = { 0 };
	size_t n;

	int r = list_directory(artifacts, &names, err);
	if (r < 0)
		return error_advise(err, r, "name the directory that was Telemetry's --output-dir");
	for (char *c = prefix; (c = strpbrk(c, ":/"));)
		*c = '_';

	AUTO_FREE uint64_t *numbers = run_numbers(&names, prefix, &n);
	if (n == 0)
		return explain_no_runs(artifacts, &names, story, err);
	if (repeats > 0 && (repeats > n || numbers[repeats - 1] != repeats)) {
		error_fill(err, ERROR_LOCAL, "", "%s lacks some of runs 1 to %" PRIu64 " of \"%s\"",
			   artifacts, repeats, story);
		return error_advise(err, -ENOENT, "--dir without --repeats reads the %zu there", n);
	}
	if (repeats == 0 && numbers[n - 1] != n)
		strv_add_once(warnings, "%s has only %zu of runs 1 to %" PRIu64, artifacts, n,
			      numbers[n - 1]);

	FOREACH(number, numbers, repeats ?: n) {
		AUTO_FREE char *folder =
			xasprintf("%s/%s%" PRIu64 "/trace/traceEvents", artifacts, prefix, *number);

		r = find_trace(folder, paths, err);
		if (r < 0)
			return r;
	}
	return 0;
}
