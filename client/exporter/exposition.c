#include "client/exporter/exposition.h"

#include "common/base/alloc.h"
#include "common/base/clock.h"
#include "common/base/text.h"
#include "common/wire/json_writer.h"

/* The samples of one name have to stand together, so they are gathered before any is written. */
struct family {
	char *name;
	struct buffer text;
};

struct page {
	struct family *families;
	size_t n;
};

/* clang-format off */
static const struct health_row {
	const char *key, *name, *help;
} health_rows[] = {
	{ "connections", "connections", "Clients that are connected to perfmond." },
	{ "sessions", "sessions", "Sessions that perfmond holds." },
	{ "descriptors", "descriptors", "Descriptors that perfmond holds for its clients." },
	{ "uptimeSeconds", "uptime_seconds", "Time since perfmond started." },
	{ "sessionsStarted", "sessions_started_total", "Sessions that perfmond has started." },
	{ "refusals", "refusals_total", "Requests that perfmond has refused." },
	{ "storeOk", "store_ok", "Whether perfmond can save results." },
	{ "storeFailures", "store_failures_total", "Operations on the store that failed." },
	{ "storeSetAside", "store_set_aside", "Damaged databases that were set aside." },
	{ "storeReplaced", "store_replaced", "Times that the database was deleted or replaced." },
	{ "paranoid", "perf_event_paranoid", "The kernel's perf_event_paranoid." },
	{ "kernelMode", "kernel_mode", "Whether perfmond can count kernel mode." },
	{ "hardwareCounters", "hardware_counters", "Whether this machine counts cycles." },
};
/* clang-format on */

void exposition_add_label(struct buffer *labels, const char *name, const char *value)
{
	buffer_printf(labels, "%s%s=\"", labels->size > 0 ? "," : "", name);
	while (*value) {
		uint32_t code = 0;
		size_t length = utf8_decode(value, strnlen(value, 4), &code);

		if (length == 0 || (code != '\n' && unicode_is_control(code))) {
			buffer_printf(labels, "\\\\x%02x", (unsigned char)*value++);
			continue;
		}
		if (code == '\n')
			buffer_puts(labels, "\\n");
		else if (code == '\\' || code == '"')
			buffer_printf(labels, "\\%c", *value);
		else
			buffer_append(labels, value, length);
		value += length;
	}
	buffer_putc(labels, '"');
}

static struct buffer *find_family(struct page *page, const char *name, const char *help)
{
	FOREACH(family, page->families, page->n)
		if (streq(family->name, name))
			return &family->text;

	struct family *family = PUSH(page->families, page->n);
	family->name = xstrdup(name);
	buffer_printf(&family->text, "# HELP %s %s\n# TYPE %s %s\n", name, help, name,
		      streq(strrchr(name, '_'), "_total") ? "counter" : "gauge");
	return &family->text;
}

/* The name is perfmon_SCOPE_SUFFIX. `labels` may be NULL. */
static void add_sample(struct page *page, const char *scope, const char *suffix, const char *help,
		       const char *labels, double number)
{
	AUTO_FREE char *name = xasprintf("perfmon_%s_%s", scope, suffix);
	struct buffer *text = find_family(page, name, help);

	buffer_printf(text, labels ? "%s{%s} " : "%s%s ", name, labels ?: "");
	json_append_number(text, number);
	buffer_putc(text, '\n');
}

static void add_total(struct page *page, const char *scope, const char *labels,
		      const struct counter *counter)
{
	SCOPED(buffer) struct buffer with_unit = { 0 };

	if (!counter->unit[0]) {
		add_sample(page, scope, "events_total",
			   "Events, scaled up to the time for which they were enabled.", labels,
			   counter->total);
	} else if (streq(counter->unit, "s")) {
		add_sample(page, scope, "clock_seconds_total",
			   streq(scope, "cpu") ? "Time on a CPU's clock, idle time included."
					       : "CPU time that the cgroup has used.",
			   labels, counter->total);
	} else {
		buffer_puts(&with_unit, labels);
		exposition_add_label(&with_unit, "measured_in", counter->unit);
		add_sample(page, scope, "quantity_total",
			   "Events that their PMU converts to a unit of its own.", with_unit.data,
			   counter->total);
	}
}

static void add_counter(struct page *page, const char *scope, struct buffer *labels,
			const struct counter *counter)
{
	exposition_add_label(labels, "event", counter->event);
	if (counter->status <= STATUS_PARTIAL)
		add_total(page, scope, labels->data, counter);
	if (counter->is_timed) {
		add_sample(page, scope, "enabled_seconds_total",
			   "Time for which the event should have been counted.", labels->data,
			   counter->enabled_seconds);
		add_sample(page, scope, "running_seconds_total",
			   "Time for which the event was counted.", labels->data,
			   counter->running_seconds);
	}
	exposition_add_label(labels, "status", status_names[counter->status]);
	add_sample(page, scope, "event_status", "How far the event's latest growth can be trusted.",
		   labels->data, 1);
}

static void add_place(struct buffer *labels, const struct subject *subject, int cpu)
{
	AUTO_FREE char *number = xasprintf("%d", cpu);

	if (subject->kind == SUBJECT_UNIT)
		exposition_add_label(labels, "unit", subject->name);
	if (subject->cgroup)
		exposition_add_label(labels, "cgroup", subject->cgroup);
	if (cpu != NONE)
		exposition_add_label(labels, "cpu", number);
}

static void add_cpu(struct page *page, const struct subject *subject,
		    const struct cpu_odometer *cpu)
{
	SCOPED(buffer) struct buffer labels = { 0 };

	add_place(&labels, subject, cpu->cpu);
	size_t common = labels.size;
	FOREACH(counter, cpu->counters, cpu->n) {
		add_counter(page, subject->cgroup ? "cgroup" : "cpu", &labels, counter);
		buffer_truncate(&labels, common);
	}
}

/* The CPI is also counted unasked, to check the PMU by. */
static void add_formulas(struct page *page, const char *scope, struct buffer *labels,
			 const struct metrics *metrics, bool shows_cpi)
{
	size_t common = labels->size;

	FOREACH(value, metrics->values, metrics->n) {
		if (value->kind != VALUE_FORMULA || (!shows_cpi && streq(value->name, "cpi")))
			continue;
		exposition_add_label(labels, "metric", value->name);
		if (value->unit[0])
			exposition_add_label(labels, "measured_in", value->unit);
		if (value_is_known(value))
			add_sample(page, scope, "metric",
				   "A formula, evaluated on the counts of the last window.",
				   labels->data, value->number);
		exposition_add_label(labels, "status", status_names[value->status]);
		add_sample(page, scope, "metric_status",
			   "How far the formula's value can be trusted.", labels->data, 1);
		buffer_truncate(labels, common);
	}
}

static void add_window(struct page *page, const struct collector *collector,
		       const struct subject *subject, struct buffer *target_labels)
{
	const struct interval *growth = &subject->window.growth;
	bool shows_cpi = collector->wanted && strv_contains(&collector->wanted->metrics, "cpi");

	if (growth->metrics.n == 0)
		return;
	add_sample(page, "target", "window_seconds", "The time that the target's formulas cover.",
		   target_labels->data, ns_to_s(growth->end_ns - growth->start_ns));
	add_formulas(page, "target", target_labels, &growth->metrics, shows_cpi);
	if (subject->kind != SUBJECT_CPUS && !collector->by_cpu)
		return;
	FOREACH(part, growth->parts.items, growth->parts.n) {
		SCOPED(buffer) struct buffer labels = { 0 };

		add_place(&labels, subject, part->cpu);
		add_formulas(page, subject->cgroup ? "cgroup" : "cpu", &labels, &part->metrics,
			     shows_cpi);
	}
}

static void add_subject(struct page *page, const struct collector *collector,
			const struct subject *subject)
{
	static const char *const label_names[] = {
		[SUBJECT_CPUS] = "cpus",
		[SUBJECT_CGROUP] = "cgroup",
		[SUBJECT_UNIT] = "unit",
	};
	SCOPED(buffer) struct buffer labels = { 0 };
	SCOPED(cpu_odometer) struct cpu_odometer sum = { 0 };

	exposition_add_label(&labels, label_names[subject->kind], subject->name);
	add_sample(page, "target", "up", "Whether the target is being counted.", labels.data,
		   subject->meter.latest != NULL);
	add_sample(page, "target", "sessions_total",
		   "Sessions on the target. What happens between two is not counted.", labels.data,
		   (double)subject->sessions);
	if (!subject->meter.latest)
		return;

	add_window(page, collector, subject, &labels);
	if (subject->kind == SUBJECT_CPUS || collector->by_cpu) {
		FOREACH(cpu, subject->odometer.cpus, subject->odometer.n)
			add_cpu(page, subject, cpu);
	} else {
		odometer_sum(&subject->odometer, &sum);
		add_cpu(page, subject, &sum);
	}
}

static void add_health(struct page *page, const struct collector *collector)
{
	SCOPED(buffer) struct buffer labels = { 0 };
	const struct description *daemon = &collector->daemon;

	add_sample(page, "exporter", "user_only", "Whether kernel mode is left out of the counts.",
		   NULL, collector->user_only);
	add_sample(page, "daemon", "up", "Whether perfmond answers.", NULL, daemon->host != NULL);
	if (!daemon->host)
		return;

	exposition_add_label(&labels, "kernel", daemon->host->kernel ?: "");
	exposition_add_label(&labels, "cpu_model", daemon->host->cpu_model ?: "");
	add_sample(page, "daemon", "info", "The machine that counts.", labels.data, 1);
	FOREACH(row, health_rows, ARRAY_SIZE(health_rows)) {
		const struct value *value = metrics_find(&daemon->health, row->key);

		if (value)
			add_sample(page, "daemon", row->name, row->help, NULL, value->number);
	}
}

void exposition_write(struct buffer *out, const struct collector *collector)
{
	struct page page = { 0 };

	add_health(&page, collector);
	FOREACH(subject, collector->subjects, collector->n_subjects)
		add_subject(&page, collector, subject);

	FOREACH(family, page.families, page.n) {
		buffer_append(out, family->text.data, family->text.size);
		buffer_clear(&family->text);
		free(family->name);
	}
	free(page.families);
}
