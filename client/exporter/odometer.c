#include "client/exporter/odometer.h"

#include "client/analysis/growth.h"
#include "client/analysis/topdown.h"
#include "common/base/alloc.h"
#include "common/base/clock.h"
#include "common/base/text.h"
#include "common/model/metric.h"

static struct cpu_odometer *find_cpu(struct odometer *odometer, int number, size_t hint)
{
	for (size_t i = 0; i < odometer->n; i++)
		if (odometer->cpus[(hint + i) % odometer->n].cpu == number)
			return &odometer->cpus[(hint + i) % odometer->n];

	struct cpu_odometer *cpu = PUSH(odometer->cpus, odometer->n);
	cpu->cpu = number;
	return cpu;
}

static struct counter *find_counter(struct cpu_odometer *cpu, const char *event, const char *unit)
{
	FOREACH(counter, cpu->counters, cpu->n)
		if (streq(counter->event, event))
			return counter;

	struct counter *counter = PUSH(cpu->counters, cpu->n);
	counter->event = xstrdup(event);
	counter->status = STATUS_UNSUPPORTED;
	TEXT_COPY(counter->unit, unit);
	return counter;
}

static void remember(struct metrics *kept, const struct value *value)
{
	metrics_remove(kept, value->name);
	metrics_add_copy(kept, value);
}

static void add_times(struct cpu_odometer *cpu, struct counter *counter, const struct value *value)
{
	struct reading now = value_reading(value);
	struct reading before = value_reading(metrics_find(&cpu->timed, value->name));
	struct reading delta = reading_since(&now, &before);

	if (value->n_readings == 0)
		return;
	counter->is_timed = true;
	counter->enabled_seconds += ns_to_s(delta.enabled_ns);
	counter->running_seconds += ns_to_s(delta.running_ns);
	remember(&cpu->timed, value);
}

static struct counter *add_value(struct cpu_odometer *cpu, const struct value *value)
{
	SCOPED(metrics) struct metrics scratch = { 0 };
	struct counter *counter = find_counter(cpu, value->name, value->unit);
	const struct value *growth =
		metrics_add_growth(&scratch, value, metrics_find(&cpu->added, value->name));

	add_times(cpu, counter, value);
	counter->status = growth->status;
	/* Time that the event sat out is estimated later, together with time that it ran. */
	if (value_is_known(growth)) {
		TEXT_COPY(counter->unit, value->unit);
		counter->total += growth->number;
		/* A derived count can fall a little; it must regain that before it grows again. */
		if (value->n_readings > 0 || growth->number > 0)
			remember(&cpu->added, value);
	}
	return counter;
}

static void mark_all_unknown(struct odometer *odometer)
{
	FOREACH(cpu, odometer->cpus, odometer->n)
		FOREACH(counter, cpu->counters, cpu->n)
			counter->status = MAX(counter->status, STATUS_NOT_COUNTED);
}

/* `whole` is the same value over all CPUs, or NULL. `added` has the events that this read gave. */
static void add_event(struct cpu_odometer *cpu, const struct value *value,
		      const struct value *whole, struct strv *added)
{
	if (value->kind != VALUE_COUNT || metric_find(value->name) ||
	    strv_contains(added, value->name))
		return;
	strv_add(added, value->name);

	struct counter *counter = add_value(cpu, value);
	/* A query would divide made-up counts all the same, so they are withheld. */
	if (value->is_implausible || (whole && whole->is_implausible))
		counter->status = STATUS_NOT_COUNTED;
}

static void add_inputs(struct cpu_odometer *cpu, const struct value *value, struct strv *added)
{
	FOREACH(input, value->inputs.values, value->inputs.n) {
		if (input->n_readings > 0) {
			add_event(cpu, input, NULL, added);
		} else if (topdown_node_of(value->name) && streq(input->name, "slots")) {
			/* Each share calls the slots of its own category that. */
			AUTO_FREE char *name = xasprintf("%s.slots", value->name);
			struct value named = *input;

			named.name = name;
			add_event(cpu, &named, NULL, added);
		}
	}
}

void odometer_update(struct odometer *odometer, const struct run *run)
{
	mark_all_unknown(odometer);
	FOREACH(part, run->parts.items, run->parts.n) {
		struct cpu_odometer *cpu = find_cpu(odometer, part->cpu, part - run->parts.items);
		SCOPED(strv) struct strv added = { 0 };

		FOREACH(value, part->metrics.values, part->metrics.n)
			add_event(cpu, value, metrics_find(&run->metrics, value->name), &added);
		/* With a formula's events, a query can evaluate it over any range. */
		FOREACH(value, part->metrics.values, part->metrics.n)
			add_inputs(cpu, value, &added);
	}
}

void odometer_end_session(struct odometer *odometer)
{
	mark_all_unknown(odometer);
	FOREACH(cpu, odometer->cpus, odometer->n) {
		metrics_clear(&cpu->added);
		metrics_clear(&cpu->timed);
	}
}

static enum status join_status(enum status a, enum status b)
{
	return (a <= STATUS_PARTIAL) == (b <= STATUS_PARTIAL) ? MAX(a, b) : STATUS_PARTIAL;
}

void odometer_sum(const struct odometer *odometer, struct cpu_odometer *sum)
{
	sum->cpu = NONE;
	FOREACH(cpu, odometer->cpus, odometer->n) {
		FOREACH(counter, cpu->counters, cpu->n) {
			size_t had = sum->n;
			struct counter *all = find_counter(sum, counter->event, counter->unit);

			all->status = sum->n > had ? counter->status
						   : join_status(all->status, counter->status);
			all->total += counter->total;
			all->enabled_seconds += counter->enabled_seconds;
			all->running_seconds += counter->running_seconds;
			all->is_timed |= counter->is_timed;
		}
	}
}

void cpu_odometer_clear(struct cpu_odometer *cpu)
{
	FOREACH(counter, cpu->counters, cpu->n)
		free(counter->event);
	free(cpu->counters);
	metrics_clear(&cpu->added);
	metrics_clear(&cpu->timed);
}

void odometer_clear(struct odometer *odometer)
{
	FOREACH(cpu, odometer->cpus, odometer->n)
		cpu_odometer_clear(cpu);
	free(odometer->cpus);
	*odometer = (struct odometer){ 0 };
}
