/* The output of perf stat, as a table or with -x or -j: lines into rounds, and rounds into runs. */
#include <ctype.h>

#include "client/analysis/lookup.h"
#include "client/source/import/accumulator.h"
#include "client/source/import/lines.h"
#include "client/source/import/stat_row.h"
#include "common/base/alloc.h"
#include "common/base/text.h"

#define RUN_HEADER "# started on"
#define MOST_HELD_ROWS 1000000

/* One invocation of perf stat. With --append, a file holds several. */
struct text_run {
	struct accumulator *accumulator; /* from its first count on */
	struct catalog catalog;
	struct lookup events; /* by label, cgroup and repeat */
	bool has_time, has_threads;
	uint64_t time_ns, time_before_ns;
	size_t n_rows, n_rows_before; /* of this round and the one before */
};

/* Counts that no header precedes. Only all of them together show whether they are several runs. */
struct held {
	struct strv lines;
	size_t *keys; /* for each line, the number of its place and event */
	struct lookup index;
};

struct stat_text {
	struct import_job *job;
	struct lines lines;
	struct text_run run;
	struct held held;
	char separator[SEPARATOR_SIZE]; /* empty until a line shows it */
	struct strv event_fields;       /* the first events of -x, between their separators */
	bool cut, has_header, has_short_rows, has_long_rows;

	enum {
		TABLE_NONE,
		TABLE_OF_TOTALS,
		TABLE_OF_INTERVALS,
		TABLE_ENDED
	} table;
	struct stat_row open_row; /* the table's last, which the next line may continue */
	bool has_open_row;
	char margin[128]; /* what a log or a mail has put before each of its lines */
	uint32_t n_repeats;
	char mark;
	size_t grouped_at[2]; /* a line in which a dot, or a comma, was taken for thousands */
};

static void held_clear(struct held *held)
{
	strv_clear(&held->lines);
	free(STEAL(held->keys));
	lookup_clear(&held->index);
}

static void text_run_clear(struct text_run *run)
{
	accumulator_free(run->accumulator);
	catalog_clear(&run->catalog);
	lookup_clear(&run->events);
	*run = (struct text_run){ 0 };
}

static void stat_text_clear(struct stat_text *t)
{
	text_run_clear(&t->run);
	held_clear(&t->held);
	strv_clear(&t->event_fields);
	lines_clear(&t->lines);
}

static int end_round(struct text_run *run, struct error *err)
{
	run->n_rows_before = run->n_rows;
	run->n_rows = 0;
	run->time_before_ns = run->time_ns;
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

		size_t event = lookup_number(&run->events, key);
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

	/* Time passes in an interval whether or not perf counted it. */
	struct cell cell = row->cell;
	if (cell.unread && row->has_time && streq(row->event, "duration_time"))
		cell = (struct cell){ .present = true,
				      .printed = (double)(row->time_ns - run->time_before_ns) };

	int r = catalog_check_printed(&run->catalog, (size_t)event, cell.printed, row->unit, err);
	return r < 0 ? r
		     : accumulator_put(run->accumulator, (size_t)place, (size_t)event, &cell, err);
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

static bool names_known_event(const struct stat_text *t, const char *line)
{
	FOREACH(field, t->event_fields.items, t->event_fields.n)
		if (strstr(line, *field))
			return true;
	return false;
}

static enum row_kind parse_csv(struct stat_text *t, const char *line, struct stat_row *row)
{
	if (!t->separator[0] && !stat_row_find_separator(line, t->separator))
		return ROW_FOREIGN;

	enum row_kind kind = stat_row_parse_csv(line, t->separator, row);
	if (kind == ROW_DAMAGED && stat_row_parse_tail(line, t->separator, row) == ROW_COUNT) {
		lines_pass_over(&t->lines);
		/* What was cut off may have been its own time. */
		return t->run.has_time && !row->has_time ? ROW_DAMAGED : ROW_COUNT;
	}
	/* The start of a longer line looks like a short one. */
	if (kind == ROW_COUNT && row->is_short &&
	    (t->lines.is_cut ? !t->has_short_rows : t->has_long_rows))
		kind = ROW_FOREIGN;
	if (kind == ROW_COUNT && t->lines.number < CATALOG_MAX_METRICS)
		strv_add_once(&t->event_fields, "%s%s%s", t->separator, row->event, t->separator);
	t->has_short_rows |= kind == ROW_COUNT && row->is_short;
	t->has_long_rows |= kind == ROW_COUNT && !row->is_short;
	return kind == ROW_FOREIGN && names_known_event(t, line) ? ROW_DAMAGED : kind;
}

static enum row_kind parse_table(struct stat_text *t, struct stat_row *row)
{
	lines_plain_spaces(&t->lines);

	enum row_kind kind = stat_row_parse_table(t->lines.line.data, row);
	const char *padding = strstr(t->lines.line.data + strspn(t->lines.line.data, " "), "  ");

	/* perf pads its rows, so a program's unended line leaves the number whole. */
	if (kind != ROW_COUNT && padding && stat_row_parse_table(padding, row) == ROW_COUNT &&
	    row->has_time && t->table == TABLE_OF_INTERVALS) {
		lines_pass_over(&t->lines);
		kind = ROW_COUNT;
	}

	bool is_seconds = kind == ROW_COUNT && strstr(t->lines.line.data, "seconds");

	/* Only other times follow the elapsed time, and among intervals every row has its own. */
	if (!is_seconds &&
	    (t->table == TABLE_ENDED || (t->table == TABLE_OF_INTERVALS && !row->has_time)))
		return ROW_FOREIGN;
	if (kind != ROW_COUNT)
		return kind;
	if (is_seconds && t->table == TABLE_OF_TOTALS)
		t->table = TABLE_ENDED;
	/* A last line may have lost the end of its name, or its percentage. */
	return t->lines.is_cut && t->table == TABLE_OF_TOTALS && !strchr(t->lines.line.data, '#')
		       ? ROW_DAMAGED
		       : kind;
}

static int check_marks(struct stat_text *t, const struct stat_row *row, struct error *err)
{
	t->mark = row->mark ?: t->mark;
	if (row->grouping == '.' || row->grouping == ',')
		t->grouped_at[row->grouping == ','] = t->lines.number;
	if (!t->mark || !t->grouped_at[t->mark == ','])
		return 0;
	error_fill(err, ERROR_LOCAL, "",
		   "in line %zu '%c' may separate thousands, but elsewhere it is the decimal mark",
		   t->grouped_at[t->mark == ','], t->mark);
	return error_advise(err, -EBADMSG, ADVICE_AS_WRITTEN);
}

/* The length of the shortest list of keys that, repeated, gives them all. */
static size_t find_period(const size_t *keys, size_t n)
{
	AUTO_FREE size_t *border = xcalloc(n, sizeof(*border));

	for (size_t i = 1, k = 0; i < n; i++) {
		while (k > 0 && keys[i] != keys[k])
			k = border[k - 1];
		border[i] = k += keys[i] == keys[k];
	}

	size_t period = n - border[n - 1];
	return n >= 2 * period ? period : n;
}

static int release_rows(struct stat_text *t, struct error *err)
{
	struct held *held = &t->held;
	size_t n = held->lines.n, period = n ? find_period(held->keys, n) : 0;
	struct stat_row row;
	int r = 0;

	if (period < n)
		import_warn(t->job, "its list of events repeats, so it is read as %zu runs%s",
			    n / period,
			    n % period ? "; the incomplete one after them is left out" : "");
	else if (held->index.n < n)
		import_warn(t->job,
			    "an event that it repeats is numbered, as in NAME#2; if those are "
			    "separate runs, record them with perf stat -o FILE --append");
	for (size_t i = 0; i < n && i < n - n % period && r >= 0; i++) {
		const char *line = held->lines.items[i];

		if (stat_row_parse_json(line, &row) != ROW_COUNT &&
		    stat_row_parse_csv(line, t->separator, &row) != ROW_COUNT)
			stat_row_parse_tail(line, t->separator, &row);
		r = take_row(t, &row, err);
		if (r >= 0 && (i + 1) % period == 0)
			r = end_run(t, err);
	}
	held_clear(held);
	return r;
}

static int hold_row(struct stat_text *t, const struct stat_row *row, struct error *err)
{
	struct held *held = &t->held;
	size_t n = held->lines.n;

	if (n == MOST_HELD_ROWS)
		return error_set(err, -E2BIG, "more than %d counts and no \"" RUN_HEADER "\"",
				 MOST_HELD_ROWS);

	AUTO_FREE char *key = xasprintf("%d %d %s\n%s\n%s", row->cpu, row->thread, row->place,
					row->event, row->cgroup);
	*PUSH(held->keys, n) = lookup_number(&held->index, key);
	strv_add(&held->lines, t->lines.line.data);
	return 0;
}

static int close_row(struct stat_text *t, struct error *err)
{
	if (!t->has_open_row)
		return 0;
	t->has_open_row = false;
	t->open_row.cell.n_runs = t->n_repeats;
	t->open_row.is_mean |= t->n_repeats > 1;
	return take_row(t, &t->open_row, err);
}

static int start_run(struct stat_text *t, struct error *err)
{
	int r = close_row(t, err) ?: release_rows(t, err);

	if (r >= 0)
		r = end_run(t, err);
	t->has_header = true;
	t->separator[0] = t->mark = '\0';
	t->grouped_at[0] = t->grouped_at[1] = t->n_repeats = 0;
	t->table = TABLE_NONE;
	return r;
}

static int start_table(struct stat_text *t, const char *line, struct error *err)
{
	const char *bracket = strrchr(line, '(');
	double n_repeats;

	if (!strstr(line, TABLE_TITLE)) {
		t->table = TABLE_OF_INTERVALS;
		return 0;
	}
	/* --summary repeats what the intervals add up to. */
	if (t->run.has_time)
		return 0;

	int r = start_run(t, err);
	const char *end = number_scan(bracket ? bracket + 1 : NULL, "", &n_repeats);
	if (end && text_after(end, " runs)"))
		t->n_repeats = (uint32_t)MIN(n_repeats, INT32_MAX);
	t->table = TABLE_OF_TOTALS;
	return r;
}

static int take_count(struct stat_text *t, const struct stat_row *row, struct error *err)
{
	if (row->is_short)
		import_warn(t->job, "a perf this old does not say which counts are scaled");
	if (!t->has_header && !t->table && !row->has_time && !t->run.has_time)
		return hold_row(t, row, err);

	int r = release_rows(t, err);
	if (r >= 0)
		r = check_marks(t, row, err);
	t->open_row = *row;
	t->has_open_row = true;
	return r < 0 || t->table ? r : close_row(t, err);
}

/* perf starts a new line for a table's title, so whatever precedes the title is a margin. */
static const char *behind_margin(struct stat_text *t)
{
	const char *line = t->lines.line.data, *title = strstr(line, TABLE_TITLE);
	size_t n = 0;

	if (title) {
		snprintf(t->margin, sizeof(t->margin), "%.*s", (int)(title - line), line);
		text_trim(t->margin);
	}
	/* The digits of a time stamp differ. */
	while (t->margin[n] && (line[n] == t->margin[n] || (isdigit((unsigned char)line[n]) &&
							    isdigit((unsigned char)t->margin[n]))))
		n++;
	return t->margin[n] ? line : line + n;
}

static int take_line(struct stat_text *t, struct error *err)
{
	buffer_consume(&t->lines.line, (size_t)(behind_margin(t) - t->lines.line.data));
	if (strchr(t->lines.line.data, '\xc2') && !t->separator[0])
		lines_plain_spaces(&t->lines);

	const char *line = t->lines.line.data, *text = line + strspn(line, " \t\r");
	struct stat_row row;

	int r = t->has_open_row && stat_row_continue(line, &t->open_row) ? 0 : close_row(t, err);
	if (r < 0)
		return r;
	if (text_after(text, RUN_HEADER))
		return start_run(t, err);
	if (stat_row_starts_table(line))
		return start_table(t, line, err);
	if (text[0] == '#' || !text[0])
		return 0;

	enum row_kind kind = t->table ? parse_table(t, &row) : stat_row_parse_json(line, &row);
	if (kind == ROW_FOREIGN && !t->table)
		kind = parse_csv(t, line, &row);
	t->cut = t->lines.is_cut;
	if (kind == ROW_COUNT)
		return take_count(t, &row, err);
	if (kind == ROW_DERIVED)
		return 0;
	if (t->cut && t->table != TABLE_ENDED) {
		import_warn(t->job, "truncated: its last, incomplete line is left out");
	} else if (kind == ROW_DAMAGED) {
		error_fill(err, ERROR_LOCAL, "", "line %zu is not as perf stat prints it: %.100s",
			   t->lines.number, text);
		return error_advise(err, -EBADMSG, ADVICE_AS_WRITTEN);
	} else {
		lines_pass_over(&t->lines);
	}
	return 0;
}

int read_stat_text(struct import_job *job, struct error *err)
{
	SCOPED(stat_text) struct stat_text t = { .job = job, .lines.input = job->input };
	int r;

	if (job->options->purpose == IMPORT_SAMPLES) {
		error_fill(err, ERROR_LOCAL, "", "holds counts from perf stat, not samples");
		return error_advise(err, -EINVAL, ADVICE_RECORD_SAMPLES);
	}
	while ((r = lines_next(&t.lines, err)) > 0 && (r = take_line(&t, err)) >= 0)
		;
	if (r < 0 || (r = start_run(&t, err)) < 0)
		return r;
	if (job->result->n_variants == 0)
		return error_set(err, -ENODATA, "ends before its first complete count");
	lines_warn(&t.lines, "perf's counts", &job->result->warnings);
	return 0;
}
