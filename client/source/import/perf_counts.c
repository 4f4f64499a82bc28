#include "client/source/import/perf_counts.h"

#include "client/source/import/accumulator.h"
#include "common/base/alloc.h"
#include "common/base/text.h"

#define COMM_SIZE 16
#define ANY_CPU 0xffff
#define ROUND_INTERVAL 0

struct thread {
	int id;
	char name[COMM_SIZE + 1];
};

/* Until Linux 5.17, a record's CPU was an index into the CPU map. */
enum cpu_meaning {
	CPU_UNDECIDED,
	CPU_IS_NUMBER,
	CPU_IS_INDEX
};

struct perf_counts {
	struct perf_header *header;
	struct accumulator *accumulator; /* from the first count on */
	struct thread *threads;
	size_t n_threads;
	int *cpus;
	size_t n_cpus;
	enum cpu_meaning cpu_meaning;
	bool is_stat_file, has_counts;
};

struct perf_counts *perf_counts_new(struct perf_header *h)
{
	struct perf_counts *c = NEW(struct perf_counts);

	c->header = h;
	return c;
}

void perf_counts_free(struct perf_counts *c)
{
	accumulator_free(c->accumulator);
	free(c->threads);
	free(c->cpus);
	free(c);
}

static int id_or_none(uint64_t id)
{
	return id <= INT32_MAX ? (int)id : NONE;
}

static void read_thread_map(struct perf_counts *c, struct cursor *body)
{
	c->n_threads = 0;
	free(STEAL(c->threads));
	for (uint64_t n = cursor_u64(body); n > 0 && !body->overrun; n--) {
		struct thread *thread = PUSH(c->threads, c->n_threads);

		thread->id = id_or_none(cursor_u64(body));

		struct cursor name = cursor_split(body, COMM_SIZE);
		memcpy(thread->name, name.at, name.left);
	}
}

/* Only the two kinds of map that perf wrote while it gave indexes. */
static void read_cpu_map(struct perf_counts *c, struct cursor body)
{
	enum {
		MAP_LIST,
		MAP_MASK
	} kind = cursor_u16(&body);
	unsigned n = cursor_u16(&body);
	unsigned word_bits = kind == MAP_MASK ? 8U * cursor_u16(&body) : 0;

	c->n_cpus = 0;
	free(STEAL(c->cpus));
	if (word_bits == 64)
		cursor_u32(&body); /* padding */
	for (unsigned i = 0; i < n && kind == MAP_LIST && body.left > 0; i++) {
		int cpu = cursor_u16(&body);
		*PUSH(c->cpus, c->n_cpus) = cpu == ANY_CPU ? NONE : cpu;
	}
	for (unsigned i = 0; i < n && (word_bits == 32 || word_bits == 64) && body.left > 0; i++) {
		uint64_t word = word_bits == 64 ? cursor_u64(&body) : cursor_u32(&body);

		for (; word; word &= word - 1)
			*PUSH(c->cpus, c->n_cpus) = (int)(i * word_bits) + __builtin_ctzll(word);
	}
}

static const struct catalog_metric *metric_of(const struct perf_counts *c, size_t event)
{
	return &c->header->catalog.metrics[c->header->catalog.metric_of[event]];
}

static int real_cpu(struct perf_counts *c, uint32_t cpu)
{
	/* The first count is of the map's first CPU. If they agree, both meanings start alike. */
	if (c->cpu_meaning == CPU_UNDECIDED)
		c->cpu_meaning =
			cpu == 0 && c->n_cpus > 0 && c->cpus[0] != 0 ? CPU_IS_INDEX : CPU_IS_NUMBER;
	return c->cpu_meaning == CPU_IS_INDEX && cpu < c->n_cpus ? c->cpus[cpu] : id_or_none(cpu);
}

/* Events that could not be opened have no records: every place lacks them. */
static int put_unsupported(struct perf_counts *c, size_t place, struct error *err)
{
	static const struct cell lack = { .present = true, .status = STATUS_UNSUPPORTED };
	int r = 0;

	for (size_t i = 0; i < c->header->n_events && r >= 0; i++) {
		if (c->header->events[i].has_ids || metric_of(c, i)->of_whole)
			continue;
		if (accumulator_has(c->accumulator, place, i))
			break;
		r = accumulator_put(c->accumulator, place, i, &lack, err);
	}
	return r;
}

static int find_place(struct perf_counts *c, struct perf_counter *counter, uint32_t cpu,
		      uint32_t thread, struct error *err)
{
	struct place_name name = { NONE, NONE, NULL };

	if (!metric_of(c, counter->event)->of_whole) {
		if (thread >= c->n_threads)
			return error_set(err, -EBADMSG, "damaged: a count is of an unknown thread");
		c->has_counts = true;
		name.cpu = real_cpu(c, cpu);
		name.thread = c->threads[thread].id;
		name.name = name.thread == NONE ? NULL : c->threads[thread].name;
	}

	ssize_t place = accumulator_place(c->accumulator, &name, err);
	if (place < 0)
		return (int)place;
	counter->place = (size_t)place;
	counter->has_place = true;
	return 0;
}

static int read_count(struct perf_counts *c, struct cursor *body, struct error *err)
{
	struct perf_counter *counter = perf_header_find(c->header, cursor_u64(body));
	uint32_t cpu = cursor_u32(body), thread = cursor_u32(body);
	struct reading now;

	now.count = cursor_u64(body);
	now.enabled_ns = cursor_u64(body);
	now.running_ns = cursor_u64(body);
	if (!counter)
		return error_set(err, -EBADMSG, "damaged: a count is of an unknown event");

	int r = counter->has_place ? 0 : find_place(c, counter, cpu, thread, err);
	if (r < 0)
		return r;

	const struct catalog_metric *metric = metric_of(c, counter->event);
	struct cell cell = { .present = true, .reading = reading_since(&now, &counter->last) };
	counter->last = now;
	/* The rounds have the elapsed time, whether or not it was asked for as an event. */
	if (metric->of_whole && streq(metric->stem, "wall-clock"))
		return 0;
	r = accumulator_put(c->accumulator, counter->place, counter->event, &cell, err);
	return r < 0 || metric->of_whole ? r : put_unsupported(c, counter->place, err);
}

static int read_round(struct perf_counts *c, struct cursor *body, struct error *err)
{
	bool is_interval = cursor_u64(body) == ROUND_INTERVAL;
	uint64_t time_ns = cursor_u64(body);

	/* If no event at all could be opened, there is no count to say where. */
	if (!c->has_counts) {
		ssize_t place = accumulator_place(c->accumulator,
						  &(struct place_name){ NONE, NONE, NULL }, err);

		int r = place < 0 ? (int)place : put_unsupported(c, (size_t)place, err);
		if (r < 0)
			return r;
	}
	return accumulator_end_round(c->accumulator, time_ns, is_interval, err);
}

int perf_counts_take(struct perf_counts *c, uint32_t type, struct cursor *body, struct error *err)
{
	if (type == RECORD_THREAD_MAP)
		read_thread_map(c, body);
	else if (type == RECORD_CPU_MAP)
		read_cpu_map(c, *body);
	if (type != RECORD_STAT && type != RECORD_STAT_ROUND && type != RECORD_STAT_CONFIG)
		return 0;

	if (c->header->job->options->purpose == IMPORT_SAMPLES) {
		error_fill(err, ERROR_LOCAL, "", "holds counts from perf stat record, not samples");
		return error_advise(err, -EINVAL, ADVICE_RECORD_SAMPLES);
	}
	c->is_stat_file = true;
	if (type == RECORD_STAT_CONFIG)
		return 0;

	int r = perf_header_name_events(c->header, false, err);
	if (r < 0)
		return r;
	if (!c->accumulator)
		c->accumulator = accumulator_new(c->header->job, &c->header->catalog, false);
	return type == RECORD_STAT ? read_count(c, body, err) : read_round(c, body, err);
}

int perf_counts_finish(struct perf_counts *c, struct error *err)
{
	if (!c->is_stat_file)
		return false;
	if (!c->accumulator || accumulator_rounds(c->accumulator) == 0) {
		error_fill(err, ERROR_LOCAL, "", "truncated before its first complete round");
		return error_advise(err, -ENODATA, "let perf stat record finish, or give it -I");
	}
	accumulator_finish(c->accumulator);
	return true;
}
