#include "client/source/import/cell.h"

#include <math.h>

#include "common/base/alloc.h"

#define REASON_UNSUPPORTED "the recording machine could not count it"
/* Enabled times that were worked out from percentages with two decimals agree this well. */
#define TOLERANCE 0.01

/* The cells of one metric that hold a reading. */
struct members {
	const struct cell *cells[CATALOG_MAX_PMUS];
	const char *pmus[CATALOG_MAX_PMUS];
	size_t n;
};

static void add_part(struct value *value, size_t n_before, enum status status, double number)
{
	struct value part = { .status = status, .number = number };

	if (n_before == 0) {
		value->status = status;
		value->number = number;
	} else {
		value_accumulate(value, &part);
	}
}

static void add_reading(struct value *value, size_t n_before, const struct reading *reading)
{
	double number = 0;
	enum status status = reading_scale(reading, &number);

	add_part(value, n_before, status, number);
}

static void evaluate_raw(const struct cell_row *row, const struct members *m, struct value *value)
{
	struct reading readings[CATALOG_MAX_PMUS];

	for (size_t i = 0; i < m->n; i++) {
		readings[i] = m->cells[i]->reading;
		value_add_reading(value, m->pmus[i], &readings[i]);
		if (row->on_one_cpu)
			add_reading(value, i, &readings[i]);
	}
	if (!row->on_one_cpu) {
		struct reading joined = reading_join(readings, m->n);
		add_reading(value, 0, &joined);
	}
}

/* That of the PMU that ran longest, which rounding has harmed least. */
static uint64_t best_enabled_ns(const struct members *m)
{
	struct reading longest = { 0 };

	for (size_t i = 0; i < m->n; i++)
		if (m->cells[i]->reading.running_ns > longest.running_ns)
			longest = m->cells[i]->reading;
	return longest.enabled_ns;
}

/* A task's PMUs share one enabled time, and take turns in it. Those of CPUs run side by side. */
static bool could_be_one_task(const struct members *m)
{
	double enabled = (double)best_enabled_ns(m), running = 0;

	for (size_t i = 0; i < m->n; i++)
		running += (double)m->cells[i]->reading.running_ns;
	for (size_t i = 0; i < m->n; i++) {
		double ran = (double)m->cells[i]->reading.running_ns;

		/* Compare shares, since a small percentage says little about the enabled time. */
		if (ran > 0 &&
		    fabs(ran / (double)m->cells[i]->reading.enabled_ns - ran / enabled) > TOLERANCE)
			return false;
	}
	return running > 0 && running <= enabled * (1 + TOLERANCE);
}

/* The raw count behind a number with a unit is not known. */
static bool shows_reading(const struct cell *cell, const struct value *value)
{
	return cell->reading.running_ns > 0 && !cell->has_shares_only && !value->unit[0];
}

/* Undo perf's scaling of each PMU up to the whole time, and scale their sum once. */
static bool join_text(const struct members *m, struct value *value)
{
	struct reading joined = { 0 };
	double weighted = 0;
	size_t n_ran = 0;

	for (size_t i = 0; i < m->n; i++) {
		const struct reading *r = &m->cells[i]->reading;

		weighted += m->cells[i]->printed * (double)r->running_ns;
		joined.running_ns += r->running_ns;
		n_ran += r->running_ns > 0;
	}
	reading_set_enabled(&joined, best_enabled_ns(m));
	value->number = round(weighted / (double)joined.running_ns);
	for (size_t i = 0; i < m->n; i++) {
		struct reading r = { .running_ns = m->cells[i]->reading.running_ns };

		r.enabled_ns = MAX(joined.enabled_ns, r.running_ns);
		r.count = (uint64_t)fmin(
			round(m->cells[i]->printed * (double)r.running_ns / (double)r.enabled_ns),
			0x1p62);
		if (shows_reading(m->cells[i], value))
			value_add_reading(value, m->pmus[i], &r);
	}
	/* Even with no multiplexing, perf's rounding has made the sum of several an estimate. */
	if (joined.running_ns < joined.enabled_ns || n_ran > 1)
		value->status = STATUS_SCALED;
	return n_ran > 1;
}

static bool anything_ran(const struct cell_row *row)
{
	FOREACH(cell, row->cells, row->n)
		if (cell->reading.running_ns > 0)
			return true;
	return false;
}

static bool evaluate_text(const struct cell_row *row, const struct members *m, struct value *value)
{
	bool unread = true, is_rough = false;

	for (size_t i = 0; i < m->n; i++) {
		unread &= m->cells[i]->unread;
		is_rough |= m->cells[i]->is_rough && m->cells[i]->reading.running_ns > 0;
	}
	/* With no enabled time the target slept, and 0 is true: unless another event saw it run. */
	if (unread && anything_ran(row))
		value_degrade(value, STATUS_NOT_COUNTED, REASON_UNREAD);
	if (unread)
		return false;
	if (m->n > 1 && !row->on_one_cpu && could_be_one_task(m))
		return join_text(m, value);

	for (size_t i = 0; i < m->n; i++) {
		const struct cell *cell = m->cells[i];
		bool scaled = cell->reading.running_ns < cell->reading.enabled_ns;

		if (!is_rough && shows_reading(cell, value))
			value_add_reading(value, m->pmus[i], &cell->reading);
		add_part(value, i, scaled ? STATUS_SCALED : cell->status, cell->printed);
	}
	return false;
}

bool cell_row_evaluate(const struct cell_row *row, const struct catalog_metric *metric,
		       struct metrics *into)
{
	struct members m;
	size_t n_unsupported = 0;
	bool guessed = false;

	m.n = 0;
	FOREACH(member, metric->members, metric->n_members) {
		if (member->event >= row->n || !row->cells[member->event].present)
			continue;
		if (row->cells[member->event].status == STATUS_UNSUPPORTED) {
			n_unsupported++;
			continue;
		}
		m.cells[m.n] = &row->cells[member->event];
		m.pmus[m.n++] = member->pmu;
	}
	if (m.n + n_unsupported == 0)
		return false;

	struct value *value = metrics_add(into, metric->name, metric->unit, 0);
	if (m.n == 0)
		value_degrade(value, STATUS_UNSUPPORTED, REASON_UNSUPPORTED);
	else if (row->from_text)
		guessed = evaluate_text(row, &m, value);
	else
		evaluate_raw(row, &m, value);
	if (n_unsupported > 0 && !row->on_one_cpu)
		value_degrade(value, STATUS_PARTIAL, "one kind of core could not count it");
	if (value->status == STATUS_NOT_COUNTED && !value->reason)
		string_set(&value->reason, REASON_NEVER_SCHEDULED);
	value->number = catalog_convert(metric, value->number);
	for (size_t i = 0; i < m.n; i++) {
		value->error = fmax(value->error, value->number * m.cells[i]->relative_error);
		value->n_runs = m.cells[i]->n_runs;
	}
	return guessed;
}
