/* What a perf.data file says about its events and its machine. */
#pragma once

#include "client/source/import/catalog.h"
#include "client/source/import/cursor.h"
#include "client/source/import/reader.h"

/* The record types that perf adds to the kernel's. */
enum {
	RECORD_ATTR = 64,
	RECORD_TRACING_DATA = 66,
	RECORD_AUXTRACE = 71,
	RECORD_THREAD_MAP = 73,
	RECORD_CPU_MAP = 74,
	RECORD_STAT_CONFIG = 75,
	RECORD_STAT = 76,
	RECORD_STAT_ROUND = 77,
	RECORD_EVENT_UPDATE = 78,
	RECORD_FEATURE = 80,
	RECORD_COMPRESSED = 81,
	RECORD_COMPRESSED2 = 83,
};

enum {
	FEATURE_HOSTNAME = 3,
	FEATURE_OSRELEASE = 4,
	FEATURE_NRCPUS = 7,
	FEATURE_CPUDESC = 8,
	FEATURE_CPUID = 9,
	FEATURE_EVENT_DESC = 12,
};

/* One perf_event_attr, and what else the file says about it. */
struct perf_event {
	uint32_t type;
	uint64_t config, config1, period;
	uint64_t sample_type, read_format, branch_sample_type, user_registers;
	bool exclude_user, exclude_kernel, by_frequency;
	char *label; /* NULL if the file has none */
	char unit[32];
	double scale;
	bool has_ids; /* one without could not be opened */
};

/* One kernel counter: an event on one CPU or thread. */
struct perf_counter {
	uint64_t id;
	size_t event;
	/* The rest is for perf_counts.c. */
	struct reading last;
	size_t place;
	bool has_place;
};

struct perf_header {
	struct import_job *job;
	bool swapped;
	struct perf_event *events;
	size_t n_events;
	struct perf_counter *counters;
	size_t n_counters;
	bool sorted;
	char *cpuid;
	struct catalog catalog; /* filled by perf_header_name_events */
};

/* Add an event, and take ids for it from the whole of `ids`. */
int perf_header_add_event(struct perf_header *h, struct cursor attr, struct cursor ids,
			  struct error *err);
bool perf_header_wants_feature(unsigned feature);
/* Both pass over what they do not know. */
void perf_header_read_feature(struct perf_header *h, uint64_t feature, struct cursor *body);
void perf_header_update_event(struct perf_header *h, struct cursor *body);
/* NULL for an unknown id. The pointer lasts until the next event is added. */
struct perf_counter *perf_header_find(struct perf_header *h, uint64_t id);
void perf_header_clear(struct perf_header *h);

/* Put any new events into the catalog. Their labels come before their first data record. */
int perf_header_name_events(struct perf_header *h, bool sampled, struct error *err);
