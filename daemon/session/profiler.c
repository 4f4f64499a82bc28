#include "daemon/session/profiler.h"

#include <limits.h>
#include <sys/ioctl.h>

#include "common/base/alloc.h"
#include "common/base/clock.h"
#include "common/base/text.h"
#include "daemon/pmu/kernel.h"
#include "daemon/pmu/probe.h"
#include "daemon/session/ring_set.h"
#include "daemon/session/spaces.h"

/* About 4,000 samples a second of a busy CPU. They are prime, to keep out of step with loops. */
#define PERIOD_OF_CLOCKS 249989
#define PERIOD_OF_CYCLES 999983 /* and of instructions */
#define PERIOD_OF_BRANCHES 199999
#define PERIOD_OF_OTHER_HARDWARE 49999
/* A CPU can take half a million faults a second, which is above the usual MaxSampleRatePerUser=. */
#define PERIOD_OF_FAULTS 7
#define SHORTEST_CLOCK_PERIOD 10000 /* the kernel's */

#define BUILD_ID_MAX 20

struct sampled {
	struct event event;
	uint64_t period, lost;
};

/* One that waits in `queue` for its turn: each CPU has a ring, and they are read one by one. */
struct record {
	uint64_t time_ns;
	size_t offset, event;
	struct perf_event_header header;
};

struct profiler {
	pid_t pid;
	struct split split;
	struct sampled events[PROFILE_MAX_EVENTS];
	size_t n_events;
	struct cpulist cpus;
	struct ring_set rings; /* the descriptors of its feeds are ours */

	struct buffer queue;
	struct record *records;
	size_t n_records;

	struct spaces *spaces;
	bool overflowed, was_throttled, ran_out_of_memory;
};

static uint64_t usual_period(const struct event *event)
{
	if (event_is_clock(event))
		return PERIOD_OF_CLOCKS;
	if (event_is_software(event, PERF_COUNT_SW_PAGE_FAULTS) ||
	    event_is_software(event, PERF_COUNT_SW_PAGE_FAULTS_MIN))
		return PERIOD_OF_FAULTS;
	if (!event->encodings[0].pmu)
		return 1;
	if (event_is_hardware(event, PERF_COUNT_HW_CPU_CYCLES) ||
	    event_is_hardware(event, PERF_COUNT_HW_REF_CPU_CYCLES) ||
	    event_is_hardware(event, PERF_COUNT_HW_INSTRUCTIONS))
		return PERIOD_OF_CYCLES;
	return event_is_hardware(event, PERF_COUNT_HW_BRANCH_INSTRUCTIONS)
		       ? PERIOD_OF_BRANCHES
		       : PERIOD_OF_OTHER_HARDWARE;
}

static bool is_chosen(const struct profiler *profiler, const struct event *event)
{
	FOREACH(sampled, &profiler->events[0], profiler->n_events)
		if (streq(sampled->event.name, event->name))
			return true;
	return false;
}

/* Beside metrics that were required, the optional events are extras, and are only counted. */
static bool is_extra(const struct start_spec *spec, const struct event *event)
{
	return spec->metrics.n > 0 && strv_contains(&spec->optional_metrics, event->name);
}

static void choose_events(struct profiler *profiler, const struct start_spec *spec,
			  const struct plan *plan, struct strv *warnings)
{
	FOREACH(planned, plan->events, plan->n_events) {
		const struct event *event = &planned->event;
		uint64_t period = spec->sample_period ?: usual_period(event);
		struct error why = { 0 };

		if (planned->status != STATUS_COUNTED || is_extra(spec, event) ||
		    is_chosen(profiler, event))
			continue;
		if (event_is_clock(event))
			period = MAX(period, SHORTEST_CLOCK_PERIOD);
		if (profiler->n_events == PROFILE_MAX_EVENTS)
			strv_add_once(warnings, "%s has no parts: at most %d events are sampled",
				      event->name, PROFILE_MAX_EVENTS);
		else if (probe_event(event, period, &why) < 0)
			strv_add_once(warnings, "%s has no parts: %s", event->name, why.message);
		else
			profiler->events[profiler->n_events++] =
				(struct sampled){ .event = *event, .period = period };
	}
}

static int check_request(const struct start_spec *spec, const struct target *target,
			 struct error *err)
{
	const char *by = spec->by_function ? "function" : "process";

	if (settings.forbids_profiles) {
		error_fill(err, ERROR_NOT_ALLOWED, "",
			   "cannot count by %s: the administrator has set Profiling=no", by);
		return error_advise(err, -EACCES,
				    "-m simulated-instructions needs no samples, and works by %s",
				    by);
	}
	if (target->kind != TARGET_PROCESS) {
		error_fill(err, ERROR_NOT_ALLOWED, "",
			   "cannot count %s by %s: only processes are sampled", target->title, by);
		return error_advise(err, -EACCES, "use -p PID, or run the command");
	}
	if (spec->target.each_exec || spec->send_samples)
		return error_raise(err, -EINVAL, ERROR_INVALID_PARAMETER, "by",
				   "%s goes with neither eachExec nor sendSamples", by);
	if (spec->by_function && !spec->no_save) {
		error_fill(
			err, ERROR_INVALID_PARAMETER, "by",
			"the daemon cannot store a session by function: only the client finds the names");
		return error_advise(err, -EINVAL, "use run, bench or attach");
	}
	return 0;
}

int profiler_new(const struct start_spec *spec, const struct plan *plan,
		 const struct target *target, const struct peer *peer, struct account *account,
		 struct profiler **ret_profiler, struct strv *warnings, struct error *err)
{
	if (!spec->by_process && !spec->by_function)
		return 0;
	int r = check_request(spec, target, err);
	if (r < 0)
		return r;

	AUTO_FREE struct profiler *profiler = NEW(struct profiler);
	profiler->pid = target->pid;
	profiler->rings.account = account;
	profiler->split = (struct split){ spec->by_process, spec->by_function };
	choose_events(profiler, spec, plan, warnings);
	if (profiler->n_events == 0) {
		error_fill(
			err, ERROR_METRIC_UNAVAILABLE, "",
			"none of these metrics can be sampled, so none can be divided into parts");
		return error_advise(err, -EINVAL, "add an event, as with -m task-clock");
	}
	/* An inherited event can have a ring only if it is tied to one CPU. */
	if (cpus_read("present", &profiler->cpus) < 0 && cpus_read("online", &profiler->cpus) < 0)
		return error_set(err, -EIO, "cannot read which CPUs there are from sysfs");
	profiler->spaces = spaces_new(profiler->split, peer, account);
	*ret_profiler = STEAL(profiler);
	return 0;
}

void profiler_stop(struct profiler *profiler)
{
	if (!profiler)
		return;

	size_t n_feeds = profiler->rings.n_feeds;
	AUTO_FREE struct feed *feeds = STEAL(profiler->rings.feeds);

	ring_set_clear(&profiler->rings);
	FOREACH(feed, feeds, n_feeds)
		kernel.close(feed->fd, true);
	profiler->n_records = 0;
	free(STEAL(profiler->records));
	buffer_clear(&profiler->queue);
	spaces_close(profiler->spaces);
}

void profiler_free(struct profiler *profiler)
{
	if (!profiler)
		return;
	profiler_stop(profiler);
	spaces_free(profiler->spaces);
	free(profiler);
}

#define MOST_FEEDS_PER_CPU (1 + PROFILE_MAX_EVENTS * MAX_CORE_PMUS)

/* What a thread needs on one CPU, and which event each request is for. Returns how many. */
static size_t list_requests(const struct profiler *profiler, pid_t tid, int cpu, bool on_exec,
			    struct open_request *ret_requests, size_t *ret_events)
{
	struct open_request request = {
		.code = DUMMY_EVENT,
		.pid = tid,
		.cpu = cpu,
		.mode = OPEN_INHERIT | OPEN_TIMED | OPEN_TASKS | (on_exec ? OPEN_ON_EXEC : 0) |
			(profiler->split.function ? OPEN_PLACES : 0),
	};
	size_t n = 1;

	/* The first takes no samples, but records forks, execs and mappings. */
	ret_events[0] = NO_EVENT;
	ret_requests[0] = request;
	ret_requests[0].mode |= OPEN_FORKS;
	FOREACH(sampled, &profiler->events[0], profiler->n_events) {
		FOREACH(encoding, &sampled->event.encodings[0], sampled->event.n_encodings) {
			if (!group_applies(&(struct group_spec){ .pmu = encoding->pmu },
					   &(struct place){ .cpu = cpu }))
				continue;
			request.code = encoding->code;
			request.sample_period = sampled->period;
			ret_events[n] = sampled - profiler->events;
			ret_requests[n++] = request;
		}
	}
	return n;
}

size_t profiler_thread_cost(const struct profiler *profiler)
{
	struct open_request requests[MOST_FEEDS_PER_CPU];
	size_t events[MOST_FEEDS_PER_CPU], cost = 0;

	for (int cpu = -1; profiler && (cpu = cpulist_next(&profiler->cpus, cpu)) >= 0;)
		cost += list_requests(profiler, 0, cpu, false, requests, events);
	return cost;
}

static int open_feeds(struct profiler *profiler, const struct open_request *requests,
		      const size_t *events, size_t n)
{
	int fds[OPENER_BATCH], r = 0;

	kernel.open_events(requests, n, -1, fds);
	for (size_t i = 0; i < n; i++) {
		if (fds[i] < 0) {
			r = r ?: fds[i];
			continue;
		}

		*PUSH(profiler->rings.feeds, profiler->rings.n_feeds) =
			(struct feed){ events[i], requests[i].pid, requests[i].cpu, .fd = fds[i] };
		if (r == 0 && !(requests[i].mode & OPEN_ON_EXEC))
			r = kernel.ioctl(fds[i], PERF_EVENT_IOC_ENABLE, 0);
	}
	return r;
}

int profiler_add_thread(struct profiler *profiler, struct task_id task, const char *name,
			bool on_exec)
{
	struct open_request requests[OPENER_BATCH];
	size_t events[OPENER_BATCH], n = 0;
	int r = 0;

	if (!profiler)
		return 0;
	for (int cpu = cpulist_next(&profiler->cpus, -1); r == 0 && cpu >= 0;) {
		n += list_requests(profiler, task.tid, cpu, on_exec, requests + n, events + n);
		cpu = cpulist_next(&profiler->cpus, cpu);
		if (cpu < 0 || n + MOST_FEEDS_PER_CPU > OPENER_BATCH) {
			r = open_feeds(profiler, requests, events, n);
			n = 0;
		}
	}
	if (r < 0)
		profiler_remove_thread(profiler, task.tid);
	else
		spaces_note_thread(profiler->spaces, task, name);
	return r;
}

void profiler_remove_thread(struct profiler *profiler, pid_t tid)
{
	size_t kept = 0;

	if (!profiler)
		return;
	FOREACH(feed, profiler->rings.feeds, profiler->rings.n_feeds) {
		if (feed->tid == tid)
			kernel.close(feed->fd, true);
		else
			profiler->rings.feeds[kept++] = *feed;
	}
	profiler->rings.n_feeds = kept;
}

int profiler_begin(struct profiler *profiler, struct error *err)
{
	/* Half of the user's memory is left for adding up. */
	uint64_t most_bytes = settings.numbers[MAX_RING_MEMORY_PER_USER] / 2;

	return profiler ? ring_set_map(&profiler->rings, most_bytes, err) : 0;
}

/* A sample is { id, [address,] task, time }. Every other record ends in { task, time, id }. */
static void queue_record(void *userdata, const struct ring_record *record)
{
	struct profiler *profiler = userdata;
	const struct perf_event_header *header = &record->header;
	size_t n_words = (header->size - sizeof(*header)) / sizeof(uint64_t);

	if (n_words < 3)
		return;
	*PUSH(profiler->records, profiler->n_records) = (struct record){
		.time_ns = record->words[n_words - (header->type == PERF_RECORD_SAMPLE ? 1 : 2)],
		.offset = profiler->queue.size,
		.event = record->event,
		.header = *header,
	};
	buffer_append(&profiler->queue, record->words, n_words * sizeof(uint64_t));
}

static void take_code_sample(struct profiler *profiler, const struct record *record,
			     const uint64_t *words)
{
	struct sampled *sampled = &profiler->events[record->event];
	uint64_t address = profiler->split.function ? words[1] : 0;
	struct code_sample sample = { .event = record->event };

	memcpy(&sample.task, &words[1 + profiler->split.function], sizeof(sample.task));
	/* A sample of user mode can skid into the kernel, and its mark need not tell. */
	sample.in_kernel =
		(record->header.misc & PERF_RECORD_MISC_CPUMODE_MASK) != PERF_RECORD_MISC_USER ||
		address > LONG_MAX;
	sample.address = sample.in_kernel ? 0 : address;
	/* A task that has been reaped has no pid any more. */
	if (sample.task.pid <= 0) {
		sampled->lost++;
	} else if (!spaces_add_sample(profiler->spaces, &sample)) {
		sampled->lost++;
		profiler->ran_out_of_memory = true;
	}
}

static void take_mapping(struct profiler *profiler, const struct record *record, const void *body)
{
	const struct __attribute__((may_alias)) {
		pid_t pid, tid;
		uint64_t start, length, offset;
		union {
			struct {
				uint64_t device, inode, generation;
			};
			struct {
				uint8_t build_id_size, unused[3], build_id[BUILD_ID_MAX];
			};
		};
		uint32_t protection, flags;
		char path[];
	} *map = body;
	char build_id[2 * BUILD_ID_MAX + 1] = "";
	struct profile_file file = { .path = (char *)map->path };

	if (record->header.misc & PERF_RECORD_MISC_MMAP_BUILD_ID)
		for (size_t i = 0; i < MIN(map->build_id_size, BUILD_ID_MAX); i++)
			snprintf(build_id + 2 * i, 3, "%02x", map->build_id[i]);
	else
		file.inode = map->inode;
	file.build_id = build_id[0] ? build_id : NULL;
	spaces_note_map(profiler->spaces, map->pid, map->start, map->length, map->offset,
			profile_path_is_file(map->path) ? &file : NULL);
}

static void apply_record(struct profiler *profiler, const struct record *record, bool counting)
{
	const void *body = profiler->queue.data + record->offset;
	const uint64_t *words = body;
	const pid_t *ids = body; /* a fork or an exit has pid, parent's pid, tid */
	bool counts = counting && record->event != NO_EVENT;

	switch (record->header.type) {
	case PERF_RECORD_SAMPLE:
		if (counts)
			take_code_sample(profiler, record, words);
		break;
	case PERF_RECORD_LOST:
		if (counts)
			profiler->events[record->event].lost += words[1];
		profiler->overflowed = true;
		break;
	case PERF_RECORD_THROTTLE:
		profiler->was_throttled |= counting;
		break;
	case PERF_RECORD_FORK:
		spaces_note_fork(profiler->spaces, ids[1], (struct task_id){ ids[0], ids[2] });
		break;
	case PERF_RECORD_EXIT:
		spaces_note_exit(profiler->spaces, ids[0]);
		break;
	case PERF_RECORD_COMM:
		if (record->header.misc & PERF_RECORD_MISC_COMM_EXEC)
			spaces_note_exec(profiler->spaces, ids[0], (const char *)&ids[2]);
		break;
	case PERF_RECORD_MMAP2:
		take_mapping(profiler, record, body);
		break;
	}
}

static int compare_records(const void *left, const void *right)
{
	const struct record *a = left, *b = right;

	if (a->time_ns != b->time_ns)
		return a->time_ns < b->time_ns ? -1 : 1;
	return (a->offset > b->offset) - (a->offset < b->offset);
}

/* Keep the records from index `first` on. */
static void shorten_queue(struct profiler *profiler, size_t first)
{
	struct buffer rest = { 0 };
	size_t kept = 0;

	for (size_t i = first; i < profiler->n_records; i++) {
		struct record record = profiler->records[i];
		const char *body = profiler->queue.data + record.offset;

		record.offset = rest.size;
		buffer_append(&rest, body, record.header.size - sizeof(record.header));
		profiler->records[kept++] = record;
	}
	buffer_clear(&profiler->queue);
	profiler->queue = rest;
	profiler->n_records = kept;
}

void profiler_drain(struct profiler *profiler, bool counting)
{
	if (!profiler)
		return;

	uint64_t now_ns = kernel.now_ns();
	size_t done = 0;

	profiler->was_throttled |=
		ring_set_drain(&profiler->rings, counting, queue_record, profiler);
	profiler->overflowed |= ring_set_has_unreported_loss(&profiler->rings);
	if (profiler->n_records > 1)
		qsort(profiler->records, profiler->n_records, sizeof(struct record),
		      compare_records);

	/* A later sample may lie in a mapping that went into a ring after we had read that ring. */
	spaces_recheck(profiler->spaces);
	for (; done < profiler->n_records && profiler->records[done].time_ns <= now_ns; done++)
		apply_record(profiler, &profiler->records[done], counting);
	shorten_queue(profiler, done);
}

struct profile *profiler_read(const struct profiler *profiler)
{
	if (!profiler)
		return NULL;

	struct profile *profile = NEW(struct profile);
	profile->pid = profiler->pid;
	profile->by_process = profiler->split.process;
	profile->by_function = profiler->split.function;
	FOREACH(sampled, &profiler->events[0], profiler->n_events) {
		const struct event *event = &sampled->event;
		bool is_clock = event_is_clock(event);

		profile->events[profile->n_events++] = (struct profile_event){
			.name = xstrdup(event->name),
			.period = sampled->period,
			.weight = is_clock ? ns_to_s(sampled->period)
					   : (double)sampled->period * event->scale,
			.lost = sampled->lost,
			.is_user_only = is_clock && !event_has_all_modes(event),
		};
	}
	spaces_export(profiler->spaces, profile);
	return profile;
}

void profiler_render(const struct profiler *profiler, struct run *run, struct strv *warnings)
{
	if (!profiler)
		return;
	if (profiler->overflowed)
		strv_add_once(
			warnings,
			"records came faster than they could be read: " PROFILE_UNKNOWN
			" has the lost samples, and other parts may be misnamed; use a longer --sample-period");
	if (profiler->was_throttled)
		strv_add_once(
			warnings,
			"sampling was throttled by the kernel or by MaxSampleRatePerUser=: " PROFILE_UNKNOWN
			" has what was missed; use a longer --sample-period");
	if (profiler->ran_out_of_memory)
		strv_add_once(
			warnings,
			"the profile outgrew MaxRingMemoryPerUser=, or a process mapped too many files: " PROFILE_UNKNOWN
			" has all that came later; measure a shorter span");

	if (!profiler->split.function) {
		AUTO(profile) struct profile *profile = profiler_read(profiler);

		profile_add_parts(profile, run);
	}
}

size_t profiler_bytes(const struct profiler *profiler)
{
	return profiler ? sizeof(*profiler) + spaces_bytes(profiler->spaces) : 0;
}
