#include <math.h>

#include "client/source/import/perf_data.h"
#include "common/base/alloc.h"
#include "common/base/text.h"

#define MAX_COUNTERS 1000000
#define LARGEST_SCALE 1e100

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
