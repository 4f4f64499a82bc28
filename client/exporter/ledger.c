#include "client/exporter/ledger.h"

#include "common/base/alloc.h"
#include "common/base/clock.h"
#include "common/base/text.h"
#include "common/model/growth.h"
#include "common/model/metric.h"

static struct cpu_ledger *find_cpu(struct ledger *ledger, int number, size_t hint)
{
	for (size_t i = 0; i < ledger->n; i++)
		if (ledger->cpus[(hint + i) % ledger->n].cpu == number)
			return &ledger->cpus[(hint + i) % ledger->n];

	struct cpu_ledger *cpu = PUSH(ledger->cpus, ledger->n);
	cpu->cpu = number;
	return cpu;
}

static struct counter *find_counter(struct cpu_ledger *cpu, const char *event, const char *unit)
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

static void add_times(struct cpu_ledger *cpu, struct counter *counter, const struct value *value)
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

static struct counter *add_value(struct cpu_ledger *cpu, const struct value *value)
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
		remember(&cpu->added, value);
	}
	return counter;
}

/*
 * The daemon withholds the CPI when a virtual PMU makes up its instructions. A query would divide
 * them all the same, so they are withheld too.
 */
static bool distrusts_instructions(const struct run *run)
{
	const struct value *instructions = metrics_find(&run->metrics, "instructions");
	const struct value *cpi = metrics_find(&run->metrics, "cpi");

	return instructions && instructions->status == STATUS_PARTIAL && cpi &&
	       !value_is_known(cpi);
}

static void mark_all_unknown(struct ledger *ledger)
{
	FOREACH(cpu, ledger->cpus, ledger->n)
		FOREACH(counter, cpu->counters, cpu->n)
			counter->status = MAX(counter->status, STATUS_NOT_COUNTED);
}

void ledger_update(struct ledger *ledger, const struct run *run)
{
	bool distrusted = distrusts_instructions(run);

	mark_all_unknown(ledger);
	FOREACH(part, run->parts.items, run->parts.n) {
		struct cpu_ledger *cpu = find_cpu(ledger, part->cpu, part - run->parts.items);

		FOREACH(value, part->metrics.values, part->metrics.n) {
			if (metric_find(value->name))
				continue;

			struct counter *counter = add_value(cpu, value);
			if (distrusted && streq(value->name, "instructions"))
				counter->status = STATUS_NOT_COUNTED;
		}
	}
}

void ledger_end_session(struct ledger *ledger)
{
	mark_all_unknown(ledger);
	FOREACH(cpu, ledger->cpus, ledger->n) {
		metrics_clear(&cpu->added);
		metrics_clear(&cpu->timed);
	}
}

static enum status join_status(enum status a, enum status b)
{
	return (a <= STATUS_PARTIAL) == (b <= STATUS_PARTIAL) ? MAX(a, b) : STATUS_PARTIAL;
}

void ledger_sum(const struct ledger *ledger, struct cpu_ledger *sum)
{
	sum->cpu = NONE;
	FOREACH(cpu, ledger->cpus, ledger->n) {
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

void cpu_ledger_clear(struct cpu_ledger *cpu)
{
	FOREACH(counter, cpu->counters, cpu->n)
		free(counter->event);
	free(cpu->counters);
	metrics_clear(&cpu->added);
	metrics_clear(&cpu->timed);
}

void ledger_clear(struct ledger *ledger)
{
	FOREACH(cpu, ledger->cpus, ledger->n)
		cpu_ledger_clear(cpu);
	free(ledger->cpus);
	*ledger = (struct ledger){ 0 };
}
