#include "daemon/lifecycle.h"

#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <systemd/sd-daemon.h>

#include "common/base/alloc.h"
#include "common/base/clock.h"
#include "common/base/file.h"
#include "common/base/log.h"
#include "daemon/api/audit.h"
#include "daemon/api/disposal.h"
#include "daemon/api/hosted.h"
#include "daemon/api/server.h"
#include "daemon/api/service.h"
#include "daemon/pmu/catalog.h"
#include "daemon/pmu/kernel.h"
#include "daemon/pmu/linux.h"
#include "daemon/pmu/native.h"
#include "daemon/pmu/probe.h"
#include "daemon/policy/config.h"
#include "daemon/policy/machine.h"

#define PREPARED_DESCRIPTORS 32767
#define EXPIRY_AT_LEAST_EVERY_NS (3600 * NS_PER_S)
#define EXPIRY_AT_MOST_EVERY_NS (100 * NS_PER_MS)

struct expire_job {
	struct job job;
	uint64_t age_ns;
};

enum {
	ON_TERM,
	ON_INT,
	ON_HUP,
	ON_OPENER,
	ON_WATCHDOG,
	ON_EXPIRY,
	N_EVENTS
};

static const struct daemon_options *options;
static struct event *events[N_EVENTS];
static uint64_t open_files;
static bool opener_died;

static void raise_descriptor_limit(void)
{
	struct rlimit limit = { 0 };

	getrlimit(RLIMIT_NOFILE, &limit);
	limit.rlim_cur = limit.rlim_max;
	setrlimit(RLIMIT_NOFILE, &limit);
	getrlimit(RLIMIT_NOFILE, &limit);
	open_files = limit.rlim_cur;
}

/* Once there are threads, each doubling of the descriptor table waits some 10 ms for RCU. */
static void grow_descriptor_table(void)
{
	int fd = fcntl(linux_opener_fd(), F_DUPFD_CLOEXEC,
		       (int)MIN(open_files - 1, PREPARED_DESCRIPTORS));

	close_fd(&fd);
}

static int load_settings(struct error *err)
{
	/* The administrator's file is about the shared daemon. */
	struct settings loaded = settings_preset();
	bool reads_file = !options->is_private || options->config_required;

	int r = reads_file ? config_load(options->config, options->config_required, &loaded, err)
			   : 0;
	if (r < 0)
		return r;
	settings_fit_descriptors(&loaded, open_files, !options->is_private);
	settings = loaded;
	if (reads_file && loaded.system_wide_group[0] && loaded.system_wide_gid < 0)
		log_notice("there is no group \"%s\", so root alone may count CPUs and cgroups",
			   loaded.system_wide_group);
	return 0;
}

static void notify(const char *state)
{
	sd_notifyf(false, "%s\nSTATUS=%zu sessions, %" PRIu64 " connections%s", state,
		   hosted_count_running(), quota_in_use(MAX_CONNECTIONS_PER_USER),
		   store_health(service.store).ok ? "" : "; results cannot be stored");
}

static void run_expiry(struct job *job)
{
	struct error err;

	if (store_expire(service.store, ((struct expire_job *)job)->age_ns, &err) < 0)
		error_report(&err);
}

static void schedule_expiry(struct job *finished)
{
	uint64_t every_ns = MAX(settings.numbers[EXPIRE_AFTER] / 4, EXPIRY_AT_MOST_EVERY_NS);

	free(finished);
	service_timer_after(events[ON_EXPIRY], MIN(every_ns, EXPIRY_AT_LEAST_EVERY_NS));
}

static void on_expiry(int fd, short what, void *unused)
{
	if (settings.numbers[EXPIRE_AFTER] == 0)
		return;

	struct expire_job *expire = NEW(struct expire_job);
	*expire = (struct expire_job){ { .run = run_expiry, .done = schedule_expiry },
				       settings.numbers[EXPIRE_AFTER] };
	worker_submit(service.store_worker, &expire->job);
}

static void on_reload(int signal, short what, void *unused)
{
	struct error err;

	sd_notifyf(false, "RELOADING=1\nMONOTONIC_USEC=%" PRIu64, clock_monotonic_ns() / NS_PER_US);
	if (load_settings(&err) < 0)
		log_error("keeping the old settings: %s%s%s", err.message,
			  err.remedy[0] ? "; " : "", err.remedy);
	else
		log_notice("reloaded %s", options->config);
	/* The administrator may also have mounted tracefs, or changed a sysctl. */
	probe_forget();
	catalog_rebuild();
	service_timer_after(events[ON_EXPIRY], 0);
	notify("READY=1");
}

static void on_stop(int signal, short what, void *unused)
{
	service.stopping = true;
	event_base_loopbreak(service.loop);
}

static void on_opener_death(int fd, short what, void *unused)
{
	opener_died = true;
	on_stop(fd, what, unused);
}

static void on_watchdog(int fd, short what, void *unused)
{
	notify("WATCHDOG=1");
}

static void add_events(void)
{
	uint64_t watchdog_us = 0;

	events[ON_TERM] = service_event(SIGTERM, EV_SIGNAL | EV_PERSIST, on_stop, NULL);
	events[ON_INT] = service_event(SIGINT, EV_SIGNAL | EV_PERSIST, on_stop, NULL);
	events[ON_HUP] = service_event(SIGHUP, EV_SIGNAL | EV_PERSIST, on_reload, NULL);
	/* Not for its replies, which would wake the loop in vain. */
	events[ON_OPENER] = service_event(linux_opener_fd(), EV_CLOSED, on_opener_death, NULL);
	for (size_t i = ON_TERM; i <= ON_OPENER; i++)
		event_add(events[i], NULL);

	events[ON_EXPIRY] = service_event(-1, 0, on_expiry, NULL);
	service_timer_after(events[ON_EXPIRY], 0);
	if (sd_watchdog_enabled(false, &watchdog_us) > 0) {
		uint64_t us = watchdog_us / 2;

		events[ON_WATCHDOG] = service_event(-1, EV_PERSIST, on_watchdog, NULL);
		event_add(events[ON_WATCHDOG],
			  &(struct timeval){ (time_t)(us / 1000000), (suseconds_t)(us % 1000000) });
	}
}

/* What an administrator wants to know at once. A private daemon says it with each refusal. */
static int check_and_announce(struct error *err)
{
	struct error problem;

	int r = store_open(service.store, err);
	if (r == -EPROTO)
		return r;
	if (r < 0)
		log_warning("results will not be saved for now: %s; %s", err->message, err->remedy);
	if (!probe_may_count(true)) {
		probe_explain_refusal(false, &problem);
		log_warning("%s; %s", problem.message, problem.remedy);
	}
	catalog_rebuild();
	log_notice("ready, %s hardware counters; the opener keeps %s",
		   probe_has_hardware() ? "with" : "without",
		   machine.has_sys_admin ? "CAP_SYS_ADMIN, which this kernel demands"
		   : machine.has_perfmon ? "CAP_PERFMON"
					 : "no capability");
	return 0;
}

static int start(struct error *err)
{
	struct opener_greeting greeting = { 0 };

	umask(S_IRWXG | S_IRWXO);
	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);
	/* The default would let each tick be 50 us late. */
	prctl(PR_SET_TIMERSLACK, 1UL);
	raise_descriptor_limit();

	int r = load_settings(err);
	if (r == 0)
		r = server_bind(options->socket, err);
	/* Now, while root still has its capabilities. The store reports a failure. */
	if (r == 0 && !options->is_private)
		file_make_directories(options->state_directory, S_IRWXU);
	if (r == 0)
		r = linux_start(&greeting, err);
	if (r < 0)
		return r;

	machine.has_perfmon = greeting.has_perfmon;
	machine.has_sys_admin = greeting.has_sys_admin;
	grow_descriptor_table();
	r = service_start(options->state_directory, linux_flush_closes, err);
	if (r < 0)
		return r;
	add_events();
	return options->is_private ? 0 : check_and_announce(err);
}

static void serve(void)
{
	hosted_restore_all();
	server_start();
	service_tidy();
	notify("READY=1");
	while (!service.stopping && event_base_loop(service.loop, EVLOOP_ONCE) == 0)
		service_tidy();

	service.stopping = true;
	notify("STOPPING=1");
	server_close();
	service_drain();
	hosted_interrupt_all();
	service_drain();
	connections_close_all();
	service_drain();
	hosted_free_all();
}

int lifecycle_run(const struct daemon_options *given, struct error *err)
{
	options = given;
	machine =
		(struct machine){ .is_private = given->is_private, .started_ns = kernel.now_ns() };
	audit_setup();

	int r = start(err);
	if (r == 0)
		serve();

	server_close();
	FOREACH(event, &events[0], N_EVENTS)
		service_event_free(event);
	service_finish();
	disposal_finish();
	linux_stop();
	catalog_forget();
	native_forget();
	pmus_forget();
	accounts_forget();
	return opener_died ? error_set(err, -EPIPE,
				       "the opener has died; running sessions were checkpointed")
			   : r;
}
