/* The output of perf stat -x and -j: lines into rounds, and rounds into runs. */
#include "client/source/import/accumulator.h"
#include "client/source/import/index.h"
#include "client/source/import/stat_row.h"
#include "common/base/alloc.h"
#include "common/base/text.h"

#define RUN_HEADER "# started on"

/* One invocation of perf stat. With --append, a file holds several. */
struct text_run {
	struct accumulator *accumulator; /* from its first count on */
	struct catalog catalog;
	struct name_index events; /* by label, cgroup and repeat */
	bool has_time, has_threads;
	uint64_t time_ns;
	size_t n_rows, n_rows_before; /* of this round and the one before */
};

struct stat_text {
	struct import_job *job;
	char separator[SEPARATOR_SIZE]; /* empty until a line shows it */
	struct text_run run;
	size_t line, n_foreign, first_foreign;
	bool cut;
};

static void text_run_clear(struct text_run *run)
{
	accumulator_free(run->accumulator);
	catalog_clear(&run->catalog);
	name_index_clear(&run->events);
	*run = (struct text_run){ 0 };
}

static void stat_text_clear(struct stat_text *t)
{
	text_run_clear(&t->run);
}

static int end_round(struct text_run *run, struct error *err)
{
	run->n_rows_before = run->n_rows;
	run->n_rows = 0;
	return accumulator_end_round(run->accumulator, run->time_ns, run->has_time, err);
}

static int end_run(struct stat_text *t, struct error *err)
{
	struct text_run *run = &t->run;
	int r = 0;

	if (!run->accumulator)
		return 0;
	/* Threads come and go, but events and CPUs do not. */
	if (run->n_rows < run->n_rows_before && (t->cut || !run->has_threads))
		import_warn(t->job, "truncated: its last, incomplete interval is left out");
	else
		r = end_round(run, err);
	accumulator_finish(run->accumulator);
	text_run_clear(run);
	return r;
}

/* An event that a place has already in this round was given twice. */
static ssize_t find_event(struct text_run *run, size_t place, const struct stat_row *row,
			  struct error *err)
{
	char key[sizeof(row->event) + sizeof(row->cgroup) + 16];
	struct event_label label;

	for (unsigned repeat = 0;; repeat++) {
		snprintf(key, sizeof(key), "%u %s\n%s", repeat, row->event, row->cgroup);

		size_t event = name_index_get(&run->events, key);
		if (event == run->catalog.n_events) {
			event_label_parse(row->event, &label);

			int r = catalog_add(&run->catalog, &label,
					    row->cgroup[0] ? row->cgroup : NULL, row->unit, 1, err);
			return r < 0 ? r : (ssize_t)event;
		}
		if (!accumulator_has(run->accumulator, place, event))
			return (ssize_t)event;
	}
}

static int add_row(struct stat_text *t, const struct stat_row *row, struct error *err)
{
	struct text_run *run = &t->run;

	if (!run->accumulator)
		run->accumulator = accumulator_new(t->job, &run->catalog, true);
	run->has_time = row->has_time;
	run->time_ns = row->time_ns;
	run->has_threads |= row->thread != NONE;
	run->n_rows++;
	if (row->is_mean)
		import_warn(t->job, "its values are the means of perf stat -r, as one run");

	ssize_t place = accumulator_place(
		run->accumulator, &(struct place_name){ row->cpu, row->thread, row->place }, err);
	ssize_t event = place < 0 ? place : find_event(run, (size_t)place, row, err);
	if (event < 0)
		return (int)event;

	int r = catalog_check_printed(&run->catalog, (size_t)event, row->cell.printed, row->unit,
				      err);
	return r < 0 ? r
		     : accumulator_put(run->accumulator, (size_t)place, (size_t)event, &row->cell,
				       err);
}

static int take_row(struct stat_text *t, const struct stat_row *row, struct error *err)
{
	struct text_run *run = &t->run;
	int r = 0;

	/* --summary repeats what the intervals add up to. */
	if (run->has_time && !row->has_time)
		return 0;
	if (row->has_time != run->has_time || row->time_ns < run->time_ns)
		r = end_run(t, err);
	else if (run->accumulator && row->time_ns > run->time_ns)
		r = end_round(run, err);
	return r < 0 ? r : add_row(t, row, err);
}

static enum row_kind parse_line(struct stat_text *t, const char *line, struct stat_row *row)
{
	static const char *const usual[] = { ",", ";", "\t", "|" };
	enum row_kind kind = stat_row_parse_json(line, row);

	if (kind != ROW_FOREIGN)
		return kind;
	if (t->separator[0] || stat_row_find_separator(line, t->separator))
		return stat_row_parse_csv(line, t->separator, row);
	FOREACH(separator, usual, ARRAY_SIZE(usual))
		if (stat_row_resembles(line, *separator))
			return ROW_DAMAGED;
	return ROW_FOREIGN;
}

static int take_line(struct stat_text *t, const struct buffer *line, bool unended,
		     struct error *err)
{
	const char *text = line->data + strspn(line->data, " \t\r");
	struct stat_row row;

	if (text_after(text, RUN_HEADER)) {
		t->separator[0] = '\0';
		return end_run(t, err);
	}
	if (text[0] == '#' || text == line->data + line->size)
		return 0;

	enum row_kind kind = parse_line(t, line->data, &row);
	t->cut = unended;
	if (kind == ROW_COUNT)
		return take_row(t, &row, err);
	if (kind == ROW_DERIVED)
		return 0;
	if (unended) {
		import_warn(t->job, "truncated: its last, incomplete line is left out");
	} else if (kind == ROW_DAMAGED) {
		error_fill(err, ERROR_LOCAL, "", "line %zu is not as perf stat prints it: %.100s",
			   t->line, text);
		return error_advise(err, -EBADMSG, ADVICE_AS_WRITTEN);
	} else if (t->n_foreign++ == 0) {
		t->first_foreign = t->line;
	}
	return 0;
}

int read_stat_text(struct import_job *job, struct error *err)
{
	SCOPED(stat_text) struct stat_text t = { .job = job };
	SCOPED(buffer) struct buffer line = { 0 };
	int r;

	if (job->options->purpose == IMPORT_SAMPLES) {
		error_fill(err, ERROR_LOCAL, "", "holds counts from perf stat, not samples");
		return error_advise(err, -EINVAL, ADVICE_RECORD_SAMPLES);
	}
	while ((r = input_read_line(job->input, IMPORT_MAX_LINE, &line, err)) > 0) {
		t.line++;
		r = take_line(&t, &line, r == INPUT_LINE_UNENDED, err);
		if (r < 0)
			return r;
	}
	if (r < 0 || (r = end_run(&t, err)) < 0)
		return r;
	if (job->result->n_variants == 0)
		return error_set(err, -ENODATA, "ends before its first complete count");
	if (t.n_foreign > 0)
		import_warn(
			job,
			"lines that are not perf's counts were passed over: %zu, from line %zu on",
			t.n_foreign, t.first_foreign);
	return 0;
}
