#include "daemon/api/disposal.h"

#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <time.h>

#include "common/base/alloc.h"
#include "common/base/cleanup.h"
#include "common/base/clock.h"
#include "common/base/worker.h"

#define INTERRUPT_SIGNAL SIGRTMIN

struct strays {
	struct strays *next;
	uid_t uid;
	atomic_bool closed;
	size_t n;
	int fds[];
};

struct socket_job {
	struct job job;
	int fd;
};

static struct strays *batches;
static struct worker *socket_closer;

static void do_nothing(int signal)
{
}

/* A signal ends a socket's lingering, so the thread has one sent to itself every millisecond. */
static void close_impatiently(const int *fds, size_t n)
{
	struct sigevent to_this_thread = { .sigev_notify = SIGEV_THREAD_ID,
					   .sigev_signo = INTERRUPT_SIGNAL,
					   ._sigev_un._tid = gettid() };
	const struct itimerspec often = { { 0, NS_PER_MS }, { 0, NS_PER_MS } };
	sigset_t others;
	timer_t timer;

	sigaction(INTERRUPT_SIGNAL, &(struct sigaction){ .sa_handler = do_nothing }, NULL);
	sigfillset(&others);
	sigdelset(&others, INTERRUPT_SIGNAL);
	pthread_sigmask(SIG_SETMASK, &others, NULL);

	bool has_timer = timer_create(CLOCK_MONOTONIC, &to_this_thread, &timer) == 0;
	if (has_timer)
		timer_settime(timer, 0, &often, NULL);
	FOREACH(fd, fds, n)
		close(*fd);
	if (has_timer)
		timer_delete(timer);
}

static void run_socket_job(struct job *job)
{
	close_impatiently(&((struct socket_job *)job)->fd, 1);
	free(job);
}

void disposal_close_socket(int fd)
{
	int unread = 0;

	/* From here on nothing more can arrive, and descriptors travel only with bytes. */
	shutdown(fd, SHUT_RDWR);
	ioctl(fd, FIONREAD, &unread);
	if (unread > 0 && !socket_closer)
		socket_closer = worker_new();
	if (unread == 0 || !socket_closer) {
		close(fd);
		return;
	}

	struct socket_job *job = NEW(struct socket_job);
	*job = (struct socket_job){ .job.run = run_socket_job, .fd = fd };
	worker_submit(socket_closer, &job->job);
}

static void *close_batch(void *argument)
{
	struct strays *batch = argument;

	close_impatiently(batch->fds, batch->n);
	batch->closed = true;
	return NULL;
}

void disposal_close_strays(uid_t uid, const int *fds, size_t n)
{
	struct strays *batch = xcalloc(1, sizeof(*batch) + n * sizeof(*fds));
	pthread_t thread;

	batch->next = batches;
	batch->uid = uid;
	while (batch->n < n)
		batch->fds[batch->n++] = *fds++;
	batches = batch;
	/* With no thread they stay open, and this user unheard: better than everyone waiting. */
	if (pthread_create(&thread, NULL, close_batch, batch) == 0)
		pthread_detach(thread);
}

bool disposal_is_busy(uid_t uid)
{
	bool busy = false;

	for (struct strays **link = &batches; *link;) {
		struct strays *batch = *link;

		if (batch->closed) {
			*link = batch->next;
			free(batch);
		} else {
			busy |= batch->uid == uid;
			link = &batch->next;
		}
	}
	return busy;
}

void disposal_finish(void)
{
	worker_free(STEAL(socket_closer));
}
