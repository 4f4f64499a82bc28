/*
 * A scripted kernel and clock, in place of daemon/pmu/linux.c. /sys and /proc are a temporary
 * folder; events count only what a test says that they do.
 */
#pragma once

#include "common/base/clock.h"
#include "daemon/pmu/kernel.h"
#include "daemon/session/session.h"
#include "tests/unit/test.h"

#define PID 100  /* a process that every test starts with */
#define P_CORE 4 /* the PMU types of the hybrid machine; the plain one has only this */
#define E_CORE 10
#define UNCORE 20
#define MS NS_PER_MS
#define DEVICES "bus/event_source/devices/"

struct scripted_event {
	struct open_request request;
	int leader;
	bool is_open, is_enabled, is_frozen;
	struct reading reading;
	int output; /* the event whose ring it writes to */
	struct perf_event_mmap_page *ring;
	size_t ring_size;
};

struct script {
	uint64_t now_ns;
	uint64_t read_takes_ns, open_takes_ns;
	unsigned counters; /* of each core PMU */
	bool has_exited, refuses_cpus;
	unsigned failing_reads;                             /* so many more give ECHILD */
	void (*on_open)(const struct open_request *leader); /* before each thread of a batch */
	/* A PMU's own rules: 0, or the errno for the member at that position of the group. */
	int (*refuses)(const struct open_request *group, size_t position);
	unsigned round_trips, reads, member_reads;

	struct scripted_event *events; /* see script_event */
	size_t n_events;

	struct peer user, root;
	struct session *session;
	struct run watched; /* the intervals of that session */
	struct result *result;
	struct error err;
};

extern struct script script;

/* cmocka fixtures. The machine has CPUs 0 and 1; on the hybrid one, 1 is an E-core. */
int script_plain(void **state);
int script_hybrid(void **state);
int script_end(void **state);
#define PLAIN(test) cmocka_unit_test_setup_teardown(test, script_plain, script_end)
#define HYBRID(test) cmocka_unit_test_setup_teardown(test, script_hybrid, script_end)

void script_write(const char *path, const char *format, ...) PRINTF_LIKE(2);
/* These describe the machine, and so must come before the first session. */
void script_pmu(const char *name, unsigned type, const char *mask_file, const char *mask);
void script_slots(const char *pmu);
void script_x86(const char *vendor, unsigned family, unsigned model);
void script_arm(const char *midr);

/* Make a thread of PID, or replace one with another of that id. */
void script_thread(pid_t tid, uid_t uid);
void script_remove_thread(pid_t tid);
/* A thread of the user's is born now, and the kernel records it. */
void script_birth(pid_t tid, pid_t creator);
void script_set_online(int cpu, bool online);

/* The first open event with these, or NULL. ANY matches all. */
#define ANY (-2)
struct scripted_event *script_event(pid_t tid, int cpu, uint32_t type, uint64_t config);
size_t script_open_events(void);
/* Add to an event's count, and to its group's times. */
void script_count(struct scripted_event *event, uint64_t count, uint64_t enabled_ns,
		  uint64_t running_ns);
/* Write a record into the event's ring. False if there is no room. */
bool script_record(struct scripted_event *event, uint32_t type, const uint64_t *words,
		   size_t n_words);
uint64_t script_id(const struct scripted_event *event);

/* Start script.session, in place of any before, and tick until it is open. With no target, on PID.
 */
int script_start(const char *metrics, struct start_spec spec, const struct peer *peer);
/* Move the clock on, ticking at each deadline, that much late. */
void script_advance(uint64_t ns, uint64_t late_ns);
/* Stop it if it runs, and give its run, which is in script.result. */
const struct run *script_stop(void);

#define assert_value(metrics, name, expected_status, expected_number)                              \
	do {                                                                                       \
		const struct value *value_ = script_value((metrics), (name), (expected_status));   \
		assert_near(value_is_known(value_) ? value_->number : 0, (expected_number), 1e-6); \
	} while (0)
/* Fails the test unless the value is there, with that status. */
const struct value *script_value(const struct metrics *metrics, const char *name,
				 enum status status);

/* Shorthand for the events that most tests use. */
#define CYCLES PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES
#define INSTRUCTIONS PERF_TYPE_HARDWARE, PERF_COUNT_HW_INSTRUCTIONS
#define FAULTS PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS
#define ON(pmu, config) PERF_TYPE_HARDWARE, (uint64_t)(pmu) << PERF_PMU_TYPE_SHIFT | (config)
#define SPEC(...) ((struct start_spec){ __VA_ARGS__ })
#define ALL_CPUS .target.cpus = (char *)"all"
