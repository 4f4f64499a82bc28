#include "daemon/api/service.h"

#include "common/base/alloc.h"
#include "common/base/clock.h"
#include "common/base/log.h"
#include "daemon/api/share.h"
#include "daemon/pmu/kernel.h"

/* How long other callbacks may run before the loop looks for ticks that are due. */
#define LOOK_FOR_TICKS_US 500
/* Long enough for the next run of a benchmark to start. */
#define CLOSES_WAIT_NS (20 * NS_PER_MS)
/* Longer than the gaps within an upload. */
#define STORE_QUIET_NS (10 * NS_PER_MS)

struct service service;
static bool (*flush_closes)(bool all);
static struct event *store_done, *parse_done, *closes_due, *store_quiet;

static struct event_base *new_loop(void)
{
	struct event_config *config = event_config_new();
	if (!config)
		return NULL;

	event_config_require_features(config, EV_FEATURE_ET);
	event_config_set_flag(config, EVENT_BASE_FLAG_PRECISE_TIMER |
					      EVENT_BASE_FLAG_NO_CACHE_TIME |
					      EVENT_BASE_FLAG_NOLOCK | EVENT_BASE_FLAG_IGNORE_ENV);
	event_config_set_max_dispatch_interval(
		config, &(struct timeval){ .tv_usec = LOOK_FOR_TICKS_US }, -1, PRIORITY_NORMAL);
	struct event_base *loop = event_base_new_with_config(config);
	event_config_free(config);
	if (loop)
		event_base_priority_init(loop, N_PRIORITIES);
	return loop;
}

static void on_work_done(int fd, short what, void *worker)
{
	worker_collect(worker);
	if (worker == service.store_worker && store_has_long_log(service.store))
		service_timer_after(store_quiet, STORE_QUIET_NS);
}

static void run_log_flush(struct job *job)
{
	store_flush_log(service.store);
	free(job);
}

static void on_store_quiet(int fd, short what, void *unused)
{
	struct job *job = NEW(struct job);

	job->run = run_log_flush;
	worker_submit(service.store_worker, job);
}

static struct event *watch_worker(struct worker *worker)
{
	struct event *event =
		service_event(worker_fd(worker), EV_READ | EV_PERSIST, on_work_done, worker);

	worker_report_costs(worker, share_charge);
	event_add(event, NULL);
	return event;
}

static void on_closes_due(int fd, short what, void *unused)
{
	flush_closes(true);
}

void service_tidy(void)
{
	if (!flush_closes(false))
		event_del(closes_due);
	else if (!event_pending(closes_due, EV_TIMEOUT, NULL))
		service_timer_after(closes_due, CLOSES_WAIT_NS);
}

int service_start(const char *state_directory, bool (*flush)(bool all), struct error *err)
{
	flush_closes = flush;
	service.loop = new_loop();
	service.store = store_new(state_directory);
	service.store_worker = worker_new();
	service.parse_worker = worker_new();
	if (!service.loop || !service.store_worker || !service.parse_worker)
		return error_errno(err, "cannot set up the event loop");

	store_done = watch_worker(service.store_worker);
	parse_done = watch_worker(service.parse_worker);
	closes_due = service_event(-1, 0, on_closes_due, NULL);
	store_quiet = service_event(-1, 0, on_store_quiet, NULL);
	return 0;
}

void service_drain(void)
{
	worker_drain(service.parse_worker);
	worker_drain(service.store_worker);
}

void service_finish(void)
{
	service_event_free(&store_done);
	service_event_free(&parse_done);
	service_event_free(&closes_due);
	service_event_free(&store_quiet);
	worker_free(STEAL(service.parse_worker));
	worker_free(STEAL(service.store_worker));
	store_free(STEAL(service.store));
	shares_forget();
	if (service.loop)
		event_base_free(STEAL(service.loop));
}

struct event *service_event(int fd, short what, event_callback_fn callback, void *userdata)
{
	struct event *event = event_new(service.loop, fd, what, callback, userdata);

	if (!event) {
		log_error("out of memory");
		abort();
	}
	event_priority_set(event, PRIORITY_NORMAL);
	return event;
}

void service_event_free(struct event **event)
{
	if (*event)
		event_free(STEAL(*event));
}

void service_timer_after(struct event *timer, uint64_t delay_ns)
{
	/* libevent cuts its clock to microseconds too, and a timer must not be early. */
	uint64_t us = delay_ns > 0 ? delay_ns / NS_PER_US + 2 : 0;

	event_add(timer, &(struct timeval){ (time_t)(us / 1000000), (suseconds_t)(us % 1000000) });
}

void service_timer_set(struct event *timer, uint64_t deadline_ns)
{
	uint64_t now_ns = kernel.now_ns();

	if (deadline_ns == NEVER)
		event_del(timer);
	else
		service_timer_after(timer, deadline_ns - MIN(now_ns, deadline_ns));
}
