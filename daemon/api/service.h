/* What the whole daemon shares: the event loop, the store, and the worker threads. */
#pragma once

#include <event2/event.h>

#include "common/base/worker.h"
#include "daemon/store/store.h"

enum priority {
	PRIORITY_TICK, /* goes before everything that clients can cause */
	PRIORITY_NORMAL,
	N_PRIORITIES,
};

struct service {
	struct event_base *loop;
	struct store *store; /* for jobs on store_worker only */
	struct worker *store_worker;
	struct worker *parse_worker; /* for large messages */
	uint64_t sessions_started, refusals;
	bool stopping;
};

extern struct service service;

/* `flush` carries out the closes that the kernel table has put off; see linux_flush_closes. */
int service_start(const char *state_directory, bool (*flush)(bool all), struct error *err);
/* Call it after each piece of work: it sees to the descriptors that are waiting to be closed. */
void service_tidy(void);
/* Wait for the workers, and finish their jobs. */
void service_drain(void);
void service_finish(void);

/* An event of normal priority that has not been added yet. */
struct event *service_event(int fd, short what, event_callback_fn callback, void *userdata);
/* Free *event unless it is NULL, and make it so. */
void service_event_free(struct event **event);
/* Fire a timer at that time on the kernel's clock, or not at all for NEVER. */
void service_timer_set(struct event *timer, uint64_t deadline_ns);
void service_timer_after(struct event *timer, uint64_t delay_ns);
