#include "common/model/result.h"

#include "common/base/alloc.h"
#include "common/base/buffer.h"
#include "common/base/clock.h"
#include "common/base/text.h"

#define LONGEST_TITLE 200

const char *const run_end_names[] = {
	[END_RUNNING] = "running",         [END_EXITED] = "exited",     [END_SIGNALED] = "signaled",
	[END_TIMED_OUT] = "timedOut",      [END_STOPPED] = "stopped",   [END_EXPIRED] = "expired",
	[END_INTERRUPTED] = "interrupted", [END_IMPORTED] = "imported",
};

const char *const origin_names[] = {
	[ORIGIN_DAEMON] = "daemon",
	[ORIGIN_CLIENT] = "client",
	[ORIGIN_IMPORTED] = "imported",
};

struct result *result_new(enum origin origin)
{
	struct result *result = NEW(struct result);

	result->origin = origin;
	result->created_at = clock_format(clock_realtime_ns());
	return result;
}

void result_free(struct result *result)
{
	if (!result)
		return;
	FOREACH(variant, result->variants, result->n_variants)
		variant_clear(variant);
	free(result->variants);
	free(result->id);
	free(result->against);
	free(result->created_at);
	host_free(result->host);
	dict_clear(&result->tags);
	strv_clear(&result->warnings);
	free(result);
}

char *result_title(const struct result *result)
{
	struct buffer title = { 0 };

	FOREACH(variant, result->variants, result->n_variants) {
		buffer_puts(&title, variant == result->variants ? "" : ", ");
		buffer_puts(&title, variant->name);
	}
	if (title.size > LONGEST_TITLE) {
		size_t length = LONGEST_TITLE;

		/* Cut between characters. */
		while (length > 0 && (title.data[length] & 0xc0) == 0x80)
			length--;
		buffer_truncate(&title, length);
		buffer_puts(&title, "...");
	}
	return buffer_steal(&title);
}

struct variant *result_add_variant(struct result *result, const char *name)
{
	struct variant *variant = PUSH(result->variants, result->n_variants);

	variant->name = xstrdup(name);
	return variant;
}

struct run *variant_add_run(struct variant *variant, enum run_end end)
{
	struct run *run = PUSH(variant->runs, variant->n_runs);

	*run = (struct run){ .end = end, .exit_code = NONE, .signal = NONE };
	return run;
}

struct interval *run_add_interval(struct run *run, uint64_t start_ns, uint64_t end_ns)
{
	struct interval *interval = PUSH(run->intervals, run->n_intervals);

	*interval = (struct interval){ .start_ns = start_ns, .end_ns = end_ns, .ticks = 1 };
	return interval;
}

struct part *parts_add(struct parts *parts, int cpu, int thread, const char *name)
{
	struct part *part = PUSH(parts->items, parts->n);

	*part = (struct part){ .cpu = cpu, .thread = thread, .name = xstrdup(name) };
	return part;
}

enum part_kind part_kind(const struct part *part)
{
	if (part->thread != NONE || part->cpu != NONE)
		return part->thread != NONE ? PART_THREAD : PART_CPU;
	if (part->pid > 0)
		return PART_PROCESS;
	return !part->is_function && part->group && streq(part->group, GROUP_REGION) &&
			       metrics_find(&part->metrics, "calls")
		       ? PART_REGION
		       : PART_NAMED;
}

bool variant_run_succeeded(const struct variant *variant, const struct run *run)
{
	switch (run->end) {
	case END_TIMED_OUT:
	case END_INTERRUPTED:
		return false;
	case END_SIGNALED:
		return variant->ignore_failure;
	default:
		return variant->ignore_failure || run->exit_code <= 0;
	}
}

struct host *host_copy(const struct host *host)
{
	if (!host)
		return NULL;

	struct host *copy = xmemdup(host, sizeof(*host));
	copy->name = xstrdup(host->name);
	copy->cpu_id = xstrdup(host->cpu_id);
	copy->kernel = xstrdup(host->kernel);
	copy->cpu_model = xstrdup(host->cpu_model);
	return copy;
}

void host_free(struct host *host)
{
	if (!host)
		return;
	free(host->name);
	free(host->kernel);
	free(host->cpu_id);
	free(host->cpu_model);
	free(host);
}

void parts_clear(struct parts *parts)
{
	FOREACH(part, parts->items, parts->n) {
		free(part->name);
		free(part->group);
		if (!part->borrows_metrics)
			metrics_clear(&part->metrics);
	}
	free(parts->items);
	*parts = (struct parts){ 0 };
}

void interval_clear(struct interval *interval)
{
	metrics_clear(&interval->metrics);
	parts_clear(&interval->parts);
}

void run_clear(struct run *run)
{
	FOREACH(interval, run->intervals, run->n_intervals)
		interval_clear(interval);
	free(run->intervals);
	free(run->started_at);
	metrics_clear(&run->metrics);
	parts_clear(&run->parts);
	*run = (struct run){ .exit_code = NONE, .signal = NONE };
}

void variant_clear(struct variant *variant)
{
	FOREACH(run, variant->runs, variant->n_runs)
		run_clear(run);
	free(variant->runs);
	free(variant->name);
	free(variant->counted);
	strv_clear(&variant->command);
	dict_clear(&variant->parameters);
	*variant = (struct variant){ 0 };
}

void entries_clear(struct entries *entries)
{
	FOREACH(entry, entries->items, entries->n) {
		free(entry->id);
		free(entry->created_at);
		free(entry->title);
		free(entry->state);
		free(entry->stored_at);
		strv_clear(&entry->metrics);
		dict_clear(&entry->tags);
	}
	free(entries->items);
	*entries = (struct entries){ 0 };
}
