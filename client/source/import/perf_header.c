#include "client/source/import/perf_header.h"

#include <inttypes.h>
#include <linux/perf_event.h>
#include <math.h>

#include "client/source/retlat/retlat.h"
#include "common/base/alloc.h"
#include "common/base/text.h"

#define MAX_COUNTERS 1000000
#define LARGEST_SCALE 1e100
#define PMU_TYPE_SHIFT 32 /* where a generic event on a hybrid CPU says whose it is */

/* Positions among the attr's bit fields. */
enum {
	BIT_EXCLUDE_USER = 4,
	BIT_EXCLUDE_KERNEL = 5,
	BIT_FREQ = 10
};
enum {
	UPDATE_UNIT,
	UPDATE_SCALE,
	UPDATE_NAME
};

/* Compilers fill bit fields from the top of each byte on a big-endian machine. */
static bool flag_is_set(const char *flags, unsigned bit, bool swapped)
{
	bool big_endian = swapped != (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__);

	return flags && ((unsigned char)flags[bit / 8] >> (big_endian ? 7 - bit % 8 : bit % 8) & 1);
}

/* The fields that an older, shorter attr lacks are 0. */
static struct perf_event parse_attr(struct cursor *attr)
{
	struct perf_event event = { .scale = 1 };

	event.type = cursor_u32(attr);
	cursor_u32(attr); /* size */
	event.config = cursor_u64(attr);
	event.period = cursor_u64(attr);
	event.sample_type = cursor_u64(attr);
	event.read_format = cursor_u64(attr);

	const char *flags = cursor_take(attr, sizeof(uint64_t));
	event.exclude_user = flag_is_set(flags, BIT_EXCLUDE_USER, attr->swapped);
	event.exclude_kernel = flag_is_set(flags, BIT_EXCLUDE_KERNEL, attr->swapped);
	event.by_frequency = flag_is_set(flags, BIT_FREQ, attr->swapped);

	cursor_u64(attr); /* wakeup_events and bp_type */
	event.config1 = cursor_u64(attr);
	cursor_u64(attr); /* config2 */
	event.branch_sample_type = cursor_u64(attr);
	event.user_registers = cursor_u64(attr);
	return event;
}

int perf_header_add_event(struct perf_header *h, struct cursor attr, struct cursor ids,
			  struct error *err)
{
	if (h->n_events == CATALOG_MAX_EVENTS ||
	    ids.left / sizeof(uint64_t) > MAX_COUNTERS - h->n_counters)
		return error_set(err, -E2BIG, "more than %d events or %d counters",
				 CATALOG_MAX_EVENTS, MAX_COUNTERS);

	struct perf_event *event = PUSH(h->events, h->n_events);
	*event = parse_attr(&attr);
	while (ids.left >= sizeof(uint64_t)) {
		*PUSH(h->counters, h->n_counters) =
			(struct perf_counter){ .id = cursor_u64(&ids), .event = h->n_events - 1 };
		event->has_ids = true;
		h->sorted = false;
	}
	return 0;
}

static int compare_ids(const void *a, const void *b)
{
	const struct perf_counter *p = a, *q = b;

	return (p->id > q->id) - (p->id < q->id);
}

struct perf_counter *perf_header_find(struct perf_header *h, uint64_t id)
{
	if (h->n_counters == 0)
		return NULL;
	if (!h->sorted)
		qsort(h->counters, h->n_counters, sizeof(*h->counters), compare_ids);
	h->sorted = true;
	return bsearch(&(struct perf_counter){ .id = id }, h->counters, h->n_counters,
		       sizeof(*h->counters), compare_ids);
}

static void set_text(char **field, struct cursor text)
{
	free(*field);
	*field = xstrndup(text.at, MIN(text.left, CATALOG_MAX_NAME));
}

static void read_string(char **field, struct cursor *body)
{
	struct cursor text = cursor_split(body, cursor_u32(body));

	if (!body->overrun)
		set_text(field, text);
}

/* The descriptions are in the order of the attrs, which also names those that have no ids. */
static void read_labels(struct perf_header *h, struct cursor *body)
{
	uint32_t n = cursor_u32(body), attr_size = cursor_u32(body);

	for (size_t i = 0; i < MIN(n, h->n_events) && !body->overrun; i++) {
		cursor_take(body, attr_size);

		uint64_t n_ids = cursor_u32(body);
		read_string(&h->events[i].label, body);
		cursor_take(body, n_ids * sizeof(uint64_t));
	}
}

static struct host *host_of(struct result *result)
{
	if (!result->host) {
		result->host = NEW(struct host);
		*result->host =
			(struct host){ xstrdup(""), xstrdup(""), xstrdup(""), 0, false, NULL };
	}
	return result->host;
}

bool perf_header_wants_feature(unsigned feature)
{
	return feature == FEATURE_HOSTNAME || feature == FEATURE_OSRELEASE ||
	       feature == FEATURE_NRCPUS || feature == FEATURE_CPUDESC ||
	       feature == FEATURE_CPUID || feature == FEATURE_EVENT_DESC;
}

void perf_header_read_feature(struct perf_header *h, uint64_t feature, struct cursor *body)
{
	struct result *result = h->job->result;

	switch (feature) {
	case FEATURE_HOSTNAME:
		read_string(&host_of(result)->name, body);
		break;
	case FEATURE_OSRELEASE:
		read_string(&host_of(result)->kernel, body);
		break;
	case FEATURE_CPUDESC:
		read_string(&host_of(result)->cpu_model, body);
		break;
	case FEATURE_NRCPUS:
		cursor_u32(body); /* available */
		host_of(result)->cpus = cursor_u32(body) & INT32_MAX;
		break;
	case FEATURE_CPUID:
		read_string(&h->cpuid, body);
		break;
	case FEATURE_EVENT_DESC:
		read_labels(h, body);
		break;
	default:
		break;
	}
}

void perf_header_update_event(struct perf_header *h, struct cursor *body)
{
	uint64_t kind = cursor_u64(body);
	const struct perf_counter *counter = perf_header_find(h, cursor_u64(body));

	if (!counter)
		return;

	struct perf_event *event = &h->events[counter->event];
	if (kind == UPDATE_NAME) {
		set_text(&event->label, *body);
	} else if (kind == UPDATE_UNIT) {
		snprintf(event->unit, sizeof(event->unit), "%.*s", (int)body->left, body->at);
	} else if (kind == UPDATE_SCALE) {
		uint64_t bits = cursor_u64(body);

		memcpy(&event->scale, &bits, sizeof(bits));
		body->overrun |= !(fabs(event->scale) < LARGEST_SCALE);
	}
}

void perf_header_clear(struct perf_header *h)
{
	FOREACH(event, h->events, h->n_events)
		free(event->label);
	free(h->events);
	free(h->counters);
	free(h->cpuid);
	catalog_clear(&h->catalog);
}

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
