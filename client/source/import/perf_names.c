/* What to call the events of a perf.data file: by their labels, or failing that by their attrs. */
#include <inttypes.h>
#include <linux/perf_event.h>

#include "client/source/import/perf_data.h"
#include "client/source/retlat/retlat.h"
#include "common/base/text.h"

#define PMU_TYPE_SHIFT 32 /* where a generic event on a hybrid CPU says whose it is */

static const char *const hardware_names[] = {
	"cycles",
	"instructions",
	"cache-references",
	"cache-misses",
	"branches",
	"branch-misses",
	"bus-cycles",
	"stalled-cycles-frontend",
	"stalled-cycles-backend",
	"ref-cycles",
};

static const char *const software_names[] = {
	"cpu-clock",    "task-clock",   "page-faults",      "context-switches", "cpu-migrations",
	"minor-faults", "major-faults", "alignment-faults", "emulation-faults", "dummy",
};

static const char *generic_name(const struct perf_event *event)
{
	uint32_t id = (uint32_t)event->config;

	if (event->type == PERF_TYPE_HARDWARE && id < ARRAY_SIZE(hardware_names))
		return hardware_names[id];
	if (event->type == PERF_TYPE_SOFTWARE && event->config < ARRAY_SIZE(software_names))
		return software_names[event->config];
	return NULL;
}

static void label_from_attr(const struct perf_event *event, struct event_label *label)
{
	if (generic_name(event))
		TEXT_COPY(label->name, generic_name(event));
	else if (event->type == PERF_TYPE_RAW && !event->config1)
		snprintf(label->name, sizeof(label->name), "r%" PRIx64, event->config);
	else
		snprintf(label->name, sizeof(label->name),
			 "type%" PRIu32 "/config=0x%" PRIx64 ",config1=0x%" PRIx64 "/", event->type,
			 event->config, event->config1);
	if (event->exclude_kernel != event->exclude_user)
		TEXT_COPY(label->modifiers, event->exclude_kernel ? ":u" : ":k");
}

/* The catalog joins events of one name only if their PMUs differ. */
static void set_pmu(const struct perf_event *event, struct event_label *label)
{
	bool generic = event->type == PERF_TYPE_HARDWARE || event->type == PERF_TYPE_HW_CACHE;
	uint64_t type = generic ? event->config >> PMU_TYPE_SHIFT : event->type;

	if (label->pmu[0])
		return;
	if (event->type == PERF_TYPE_SOFTWARE)
		TEXT_COPY(label->pmu, "software");
	else if (type == 0)
		TEXT_COPY(label->pmu, "cpu");
	else
		snprintf(label->pmu, sizeof(label->pmu), "type%" PRIu64, type);
}

/* Give a latency event the name that toplev knows it by. */
static void name_for_toplev(const struct perf_header *h, const struct perf_event *event,
			    struct event_label *label)
{
	const struct retlat_model *model = h->job->options->model;
	const char *name = retlat_name_from_label(label->name);

	if (!model && h->cpuid)
		model = retlat_model_from_cpuid(h->cpuid);
	/* The P-cores' PMU has the raw type. */
	if (!name && model && event->type == PERF_TYPE_RAW)
		name = retlat_name_from_encoding(model, event->config, event->config1);
	if (!name)
		return;

	/* Small cores report no latency, and their zeros must not join the big cores' samples. */
	if (text_after(label->pmu, "cpu_") && !streq(label->pmu, "cpu_core")) {
		snprintf(label->name, sizeof(label->name), "%s/%s/", label->pmu, name);
	} else {
		TEXT_COPY(label->name, name);
		h->job->result->user_only |= event->exclude_kernel;
	}
	label->modifiers[0] = '\0';
}

static int name_event(struct perf_header *h, const struct perf_event *event, bool sampled,
		      struct error *err)
{
	bool is_clock =
		event->type == PERF_TYPE_SOFTWARE && event->config <= PERF_COUNT_SW_TASK_CLOCK;
	bool is_for_cpi = event->type == PERF_TYPE_HARDWARE &&
			  (uint32_t)event->config <= PERF_COUNT_HW_INSTRUCTIONS;
	struct event_label label;

	event_label_parse(event->label ?: "", &label);
	if (!label.name[0] || (is_for_cpi && !sampled && !event_label_is_for_cpi(&label)))
		label_from_attr(event, &label);
	if (sampled)
		name_for_toplev(h, event, &label);
	set_pmu(event, &label);
	return catalog_add(&h->catalog, &label, NULL, is_clock ? "ns" : event->unit,
			   is_clock ? 1 : event->scale, err);
}

int perf_header_name_events(struct perf_header *h, bool sampled, struct error *err)
{
	while (h->catalog.n_events < h->n_events) {
		int r = name_event(h, &h->events[h->catalog.n_events], sampled, err);
		if (r < 0)
			return r;
	}
	return 0;
}
