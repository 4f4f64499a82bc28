/*
 * The parts of the perf.data reader: perf_data.c walks the file, perf_header.c keeps what it says
 * about its events and its machine, and perf_counts.c and perf_samples.c take the data records.
 */
#pragma once

#include <byteswap.h>

#include "client/source/import/catalog.h"
#include "client/source/import/reader.h"

/* Reads integers in the file's byte order. Past the end it gives zeros, and remembers it. */
struct cursor {
	const char *at;
	size_t left;
	bool swapped, overrun;
};

/* NULL past the end. */
static inline const char *cursor_take(struct cursor *c, uint64_t size)
{
	const char *taken = c->at;

	if (size > c->left) {
		c->overrun = true;
		c->left = 0;
		return NULL;
	}
	c->at += size;
	c->left -= size;
	return taken;
}

#define DEFINE_CURSOR_READ(bits)                                                                   \
	static inline uint##bits##_t cursor_u##bits(struct cursor *c)                              \
	{                                                                                          \
		uint##bits##_t number = 0;                                                         \
		const char *bytes = cursor_take(c, sizeof(number));                                \
                                                                                                   \
		if (bytes)                                                                         \
			memcpy(&number, bytes, sizeof(number));                                    \
		return c->swapped ? bswap_##bits(number) : number;                                 \
	}
DEFINE_CURSOR_READ(16)
DEFINE_CURSOR_READ(32)
DEFINE_CURSOR_READ(64)

/* A cursor on the next `size` bytes alone. */
static inline struct cursor cursor_split(struct cursor *c, uint64_t size)
{
	const char *bytes = cursor_take(c, size);

	return (struct cursor){ bytes ?: "", bytes ? size : 0, c->swapped, !bytes };
}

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
	char unit[16];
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

/*
 * Each of these takes the records of its kind and passes over the rest. `finish` returns whether
 * there were any, after adding a run for them.
 */
struct perf_counts *perf_counts_new(struct perf_header *h);
int perf_counts_take(struct perf_counts *counts, uint32_t type, struct cursor *body,
		     struct error *err);
int perf_counts_finish(struct perf_counts *counts, struct error *err);
void perf_counts_free(struct perf_counts *counts);

struct perf_samples *perf_samples_new(struct perf_header *h);
int perf_samples_take(struct perf_samples *samples, uint32_t type, struct cursor *body,
		      struct error *err);
int perf_samples_finish(struct perf_samples *samples, struct error *err);
void perf_samples_free(struct perf_samples *samples);
