#include "tests/sim/script.h"

#include <fcntl.h>
#include <ftw.h>
#include <libgen.h>
#include <sys/ioctl.h>
#include <sys/stat.h>

#include "common/base/alloc.h"
#include "common/base/file.h"
#include "common/base/text.h"
#include "daemon/pmu/catalog.h"
#include "daemon/pmu/cpu.h"
#include "daemon/pmu/native.h"
#include "daemon/pmu/probe.h"
#include "daemon/pmu/ring.h"
#include "daemon/session/render.h"

#define FIRST_FD 100000
#define PIDFD (FIRST_FD - 1)
#define MAX_EVENTS 20000

#define ORDINARY_UID 1000

struct script script;
static char root[64];
static bool is_offline[8];

static struct scripted_event *event_of(int fd)
{
	assert_in_range(fd, FIRST_FD, FIRST_FD + script.n_events - 1);
	assert_true(script.events[fd - FIRST_FD].is_open);
	return &script.events[fd - FIRST_FD];
}

static uint64_t now_ns(void)
{
	return script.now_ns;
}

static bool needs_counter(const struct open_request *request)
{
	return request->code.type != PERF_TYPE_SOFTWARE &&
	       request->code.type != PERF_TYPE_TRACEPOINT;
}

static int refusal(const struct open_request *request, unsigned position)
{
	struct task_status status;
	int r = script.refuses ? script.refuses(request - position, position) : 0;

	if (r < 0)
		return r;
	if (request->pid < 0 && script.refuses_cpus)
		return -EACCES;
	if (request->pid < 0 && is_offline[request->cpu])
		return -ENODEV;
	if (request->pid > 0 && task_status((struct task_id){ PID, request->pid }, &status) < 0)
		return -ESRCH;
	if (request->code.type == PERF_TYPE_HARDWARE &&
	    (request->code.config[0] & PERF_HW_EVENT_MASK) == PERF_COUNT_HW_BUS_CYCLES)
		return -ENOENT;
	return needs_counter(request) && position >= script.counters ? -EINVAL : 0;
}

static void open_events(const struct open_request *requests, size_t n, int cgroup_fd, int *ret_fds)
{
	size_t leader = 0;

	script.round_trips++;
	for (size_t i = 0; i < n; i++) {
		if (i == 0 || requests[i].pid != requests[i - 1].pid) {
			if (script.on_open)
				script.on_open(&requests[i]);
			script.now_ns += script.open_takes_ns;
		}
		leader = requests[i].mode & OPEN_MEMBER ? leader : i;
		ret_fds[i] = refusal(&requests[i], i - leader);
		if (ret_fds[i] < 0)
			continue;
		assert_true(script.n_events < MAX_EVENTS);
		ret_fds[i] = FIRST_FD + (int)script.n_events;
		script.events[script.n_events++] =
			(struct scripted_event){ .request = requests[i],
						 .leader = ret_fds[leader],
						 .output = ret_fds[i],
						 .is_open = true };
	}
}

static ssize_t read_group(int fd, void *data, size_t size)
{
	const struct scripted_event *leader = event_of(fd);
	uint64_t *words = data;

	script.now_ns += script.read_takes_ns;
	script.reads++;
	if (script.failing_reads > 0) {
		script.failing_reads--;
		return -ECHILD;
	}
	words[0] = 0;
	if (leader->leader != fd) {
		const struct reading *times = &event_of(leader->leader)->reading;

		script.member_reads++;
		memcpy(data,
		       (uint64_t[]){ leader->reading.count, times->enabled_ns, times->running_ns },
		       3 * sizeof(*words));
		return 3 * sizeof(*words);
	}
	words[1] = leader->reading.enabled_ns;
	words[2] = leader->reading.running_ns;
	/* The members of a group follow its leader, until a CPU going offline breaks it up. */
	for (const struct scripted_event *member = leader;
	     member->leader == fd && !(words[0] > 0 && leader->is_frozen); member++)
		words[3 + words[0]++] = member->reading.count;
	return (ssize_t)((3 + words[0]) * sizeof(*words));
}

static int control(int fd, unsigned long request, unsigned long argument)
{
	struct scripted_event *event = event_of(fd);

	if (request == PERF_EVENT_IOC_ID)
		*(uint64_t *)argument = script_id(event); /* NOLINT(performance-no-int-to-ptr) */
	else if (request == PERF_EVENT_IOC_SET_OUTPUT)
		event->output = (int)argument;
	else
		event->is_enabled = request == PERF_EVENT_IOC_ENABLE;
	return 0;
}

static void close_event(int fd, bool slow)
{
	if (fd != PIDFD)
		event_of(fd)->is_open = false;
}

static void *map(int fd, size_t size)
{
	struct scripted_event *event = event_of(fd);

	event->ring_size = size - getpagesize();
	return event->ring = xcalloc(1, size);
}

static void unmap(void *address, size_t size)
{
	free(address);
}

static int open_pidfd(pid_t pid)
{
	return pid == PID ? PIDFD : -ESRCH;
}

static bool has_ended(int fd)
{
	return script.has_exited;
}

static void yield(void)
{
	script.now_ns += 100 * NS_PER_US;
}

struct kernel kernel = { root,        root, now_ns, open_events, read_group, control,
			 close_event, map,  unmap,  open_pidfd,  has_ended,  yield };

void script_write(const char *path, const char *format, ...)
{
	AUTO_FREE char *full = xasprintf("%s/%s", root, path);
	AUTO_FREE char *folder = xstrdup(full);
	va_list args;

	assert_int_equal(file_make_directories(dirname(folder), S_IRWXU), 0);
	AUTO_CLOSE int fd = open(full, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, S_IRWXU);
	va_start(args, format);
	assert_true(vdprintf(fd, format, args) >= 0);
	va_end(args);
	/* A dumpable task's files are its user's. Whoever is not root is that user already. */
	assert_int_equal(fchown(fd, script.user.uid, -1), 0);
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *walk)
{
	return remove(path);
}

void script_remove_thread(pid_t tid)
{
	AUTO_FREE char *path = xasprintf("%s/%d/task/%d", root, PID, tid);

	nftw(path, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

void script_thread(pid_t tid, uid_t uid)
{
	AUTO_FREE char *path = xasprintf("%d/task/%d/status", PID, tid);
	gid_t gid = script.user.gid;

	script_remove_thread(tid);
	script_write(
		path,
		"Name:\tworker\nState:\tS (sleeping)\nTgid:\t%d\nUid:\t%u\t%u\t%u\t%u\nGid:\t%u\t%u\t%u\t%u\n"
		"NSpid:\t%d\nVmSize:\t1 kB\nThreads:\t2\nCapPrm:\t0000000000000000\n",
		PID, uid, uid, uid, uid, gid, gid, gid, gid, tid);
}

void script_birth(pid_t tid, pid_t creator)
{
	const uint32_t ids[] = { PID, PID, tid, creator };
	uint64_t words[] = { 0, 0, script.now_ns };

	memcpy(words, ids, sizeof(ids));
	script_thread(tid, script.user.uid);
	FOREACH(event, script.events, script.n_events)
		if (event->is_open && (event->request.mode & OPEN_FORKS) && event->request.cpu == 0)
			assert_true(
				script_record(event, PERF_RECORD_FORK, words, ARRAY_SIZE(words)));
}

void script_set_online(int cpu, bool online)
{
	is_offline[cpu] = !online;
	script_write("devices/system/cpu/online", "%s\n", is_offline[1] ? "0" : "0-1");
	FOREACH(event, script.events, script.n_events)
		event->is_frozen |= !online && event->request.pid < 0 && event->request.cpu == cpu;
}

void script_pmu(const char *name, unsigned type, const char *mask_file, const char *mask)
{
	static const char *const files[][2] = {
		{ "format/event", "config:0-7,32-35" },
		{ "format/umask", "config:8-15" },
		{ "format/edge", "config:18" },
		{ "format/any", "config:21" },
		{ "format/cmask", "config:24-31" },
		{ "format/ldlat", "config1:0-15" },
		{ "events/mem-loads", "event=0xcd,umask=0x1,ldlat=3" },
		{ "events/traffic", "event=0x04" },
		{ "events/traffic.scale", "6.103515625e-5" },
		{ "events/traffic.unit", "MiB" },
	};
	char path[128];

	FOREACH(file, files, ARRAY_SIZE(files)) {
		snprintf(path, sizeof(path), DEVICES "%s/%s", name, (*file)[0]);
		script_write(path, "%s\n", (*file)[1]);
	}
	snprintf(path, sizeof(path), DEVICES "%s/type", name);
	script_write(path, "%u\n", type);
	snprintf(path, sizeof(path), DEVICES "%s/%s", name, mask_file);
	script_write(path, "%s\n", mask);
}

void script_slots(const char *pmu)
{
	static const char *const events[][2] = { { "slots", "0x4" },
						 { "topdown-retiring", "0x80" },
						 { "topdown-fe-bound", "0x82" } };

	FOREACH(event, events, ARRAY_SIZE(events)) {
		AUTO_FREE char *path = xasprintf(DEVICES "%s/events/%s", pmu, (*event)[0]);

		script_write(path, "event=0x00,umask=%s\n", (*event)[1]);
	}
}

void script_x86(const char *vendor, unsigned family, unsigned model)
{
	script_write(
		"cpuinfo",
		"vendor_id\t: %s\ncpu family\t: %u\nmodel\t\t: %u\nmodel name\t: Some CPU\nstepping\t: 10\n\n",
		vendor, family, model);
}

void script_arm(const char *midr)
{
	script_write("cpuinfo", "processor\t: 0\nCPU implementer\t: 0x41\nCPU part\t: 0xd00\n\n");
	script_write("devices/system/cpu/cpu0/regs/identification/midr_el1", "0x00000000%s\n",
		     midr);
	script_write(DEVICES "cpu/format/event", "config:0-15\n");
}

static void begin(void)
{
	static uint64_t epoch_ns;

	TEXT_COPY(root, "/tmp/perfmon-sim.XXXXXX");
	assert_non_null(mkdtemp(root));
	/* The clock never goes back, not even between tests. */
	epoch_ns += NS_PER_S * 86400 * 30;
	script = (struct script){
		.now_ns = epoch_ns,
		.counters = 4,
		.events = xcalloc(MAX_EVENTS + 1, sizeof(struct scripted_event)),
		.user = { .uid = geteuid() ?: ORDINARY_UID,
			  .gid = ORDINARY_UID,
			  .shares_our_pids = true },
		.root = { .shares_our_pids = true },
	};
	settings = settings_preset();
	script_write("devices/system/cpu/present", "0-1\n");
	script_set_online(1, true);
	script_thread(PID, script.user.uid);
	script_pmu("uncore_imc", UNCORE, "cpumask", "0");
	script_pmu("intel_pt", UNCORE + 1, "nr_addr_filters", "2");
}

int script_plain(void **state)
{
	begin();
	script_pmu("cpu", P_CORE, "rdpmc", "1");
	return 0;
}

int script_hybrid(void **state)
{
	begin();
	script_pmu("cpu_core", P_CORE, "cpus", "0");
	script_pmu("cpu_atom", E_CORE, "cpus", "1");
	return 0;
}

static void drop_session(void)
{
	session_free(STEAL(script.session));
	result_free(STEAL(script.result));
	run_clear(&script.watched);
}

int script_end(void **state)
{
	drop_session();
	assert_int_equal(script_open_events(), 0);
	assert_int_equal(quota_in_use(MAX_DESCRIPTORS_PER_USER), 0);
	assert_int_equal(quota_in_use(MAX_RING_MEMORY_PER_USER), 0);
	free(script.events);
	catalog_forget();
	probe_forget();
	native_forget();
	pmus_forget();
	cpu_forget();
	accounts_forget();
	return nftw(root, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

struct scripted_event *script_event(pid_t tid, int cpu, uint32_t type, uint64_t config)
{
	FOREACH(event, script.events, script.n_events) {
		const struct open_request *request = &event->request;

		if (event->is_open && (tid == ANY || request->pid == tid) &&
		    (cpu == ANY || request->cpu == cpu) && request->code.type == type &&
		    request->code.config[0] == config)
			return event;
	}
	return NULL;
}

size_t script_open_events(void)
{
	size_t n = 0;

	FOREACH(event, script.events, script.n_events)
		n += event->is_open;
	return n;
}

void script_count(struct scripted_event *event, uint64_t count, uint64_t enabled_ns,
		  uint64_t running_ns)
{
	assert_non_null(event);
	assert_false(event->is_frozen);
	event->reading.count += count;
	reading_add(&event_of(event->leader)->reading,
		    &(struct reading){ 0, enabled_ns, running_ns });
}

uint64_t script_id(const struct scripted_event *event)
{
	return 7000 + (uint64_t)(event - script.events);
}

bool script_record(struct scripted_event *event, uint32_t type, const uint64_t *words,
		   size_t n_words)
{
	const struct scripted_event *owner = event_of(event->output);
	const struct perf_event_header header = { type, 0,
						  sizeof(header) + n_words * sizeof(*words) };
	char *data = (char *)owner->ring + getpagesize();

	if (owner->ring->data_head + header.size - owner->ring->data_tail >= owner->ring_size)
		return false;
	char record[RING_RECORD_MAX] = { 0 };
	memcpy(mempcpy(record, &header, sizeof(header)), words, n_words * sizeof(*words));
	for (size_t i = 0; i < header.size; i++)
		data[owner->ring->data_head++ % owner->ring_size] = record[i];
	return true;
}

static void keep_interval(void *userdata, const struct slice *slice)
{
	/* A test of a long session looks at its history instead. */
	if (script.watched.n_intervals < 1000)
		render_interval(session_plan(script.session), session_labels(script.session), slice,
				run_add_interval(&script.watched, 0, 0));
}

int script_start(const char *metrics, struct start_spec spec, const struct peer *peer)
{
	drop_session();
	if (!spec.target.cpus)
		spec.target.pid = PID;
	if (metrics)
		strv_add(&spec.metrics, metrics);
	int r = session_new(&spec, peer, -1, keep_interval, NULL, &script.session, &script.err);
	strv_clear(&spec.metrics);

	while (r == 0 && session_state(script.session) == SESSION_OPENING) {
		script.now_ns = MAX(script.now_ns, session_deadline(script.session));
		r = session_tick(script.session, &script.err);
	}
	if (r < 0)
		drop_session();
	return r;
}

void script_advance(uint64_t ns, uint64_t late_ns)
{
	uint64_t until_ns = script.now_ns + ns;

	while (session_deadline(script.session) <= until_ns) {
		script.now_ns = MAX(script.now_ns, session_deadline(script.session) + late_ns);
		assert_int_equal(session_tick(script.session, &script.err), 0);
	}
	script.now_ns = MAX(script.now_ns, until_ns);
}

const struct run *script_stop(void)
{
	session_end(script.session, END_STOPPED);
	result_free(script.result);
	script.result = session_result(script.session);
	return &script.result->variants[0].runs[0];
}

const struct value *script_value(const struct metrics *metrics, const char *name,
				 enum status status)
{
	const struct value *value = metrics_find(metrics, name);

	assert_non_null(value);
	assert_string_equal(value ? status_names[value->status] : "", status_names[status]);
	return value;
}
