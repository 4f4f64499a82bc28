#include "common/base/worker.h"

#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <time.h>
#include <unistd.h>

#include "common/base/alloc.h"
#include "common/base/clock.h"

TAILQ_HEAD(jobs, job);

struct worker {
	pthread_t thread;
	bool started;
	int event_fd;
	void (*charge)(uid_t owner, uint64_t cpu_ns);

	pthread_mutex_t lock; /* guards the rest */
	pthread_cond_t changed;
	struct jobs waiting, finished;
	size_t unfinished;
	uint64_t round; /* of the job that was taken last */
	bool closing;
};

static struct job *take(struct jobs *jobs)
{
	struct job *job = TAILQ_FIRST(jobs);

	if (job)
		TAILQ_REMOVE(jobs, job, link);
	return job;
}

uint64_t worker_thread_cpu_ns(void)
{
	struct timespec time;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
	return time.tv_sec * NS_PER_S + time.tv_nsec;
}

/* Called with the lock held, which it lets go of meanwhile. */
static void run_job(struct worker *worker, struct job *job)
{
	bool reports = job->done;

	worker->round = job->round;
	pthread_mutex_unlock(&worker->lock);
	uint64_t before_ns = worker_thread_cpu_ns();
	job->run(job);
	if (reports)
		job->cpu_ns = worker_thread_cpu_ns() - before_ns;
	pthread_mutex_lock(&worker->lock);

	worker->unfinished--;
	if (reports)
		TAILQ_INSERT_TAIL(&worker->finished, job, link);
	pthread_cond_broadcast(&worker->changed);

	pthread_mutex_unlock(&worker->lock);
	if (reports)
		eventfd_write(worker->event_fd, 1);
	pthread_mutex_lock(&worker->lock);
}

static void *work(void *argument)
{
	struct worker *worker = argument;

	pthread_mutex_lock(&worker->lock);
	while (!worker->closing) {
		struct job *job = take(&worker->waiting);

		if (job)
			run_job(worker, job);
		else
			pthread_cond_wait(&worker->changed, &worker->lock);
	}
	pthread_mutex_unlock(&worker->lock);
	return NULL;
}

struct worker *worker_new(void)
{
	int fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	if (fd < 0)
		return NULL;

	struct worker *worker = NEW(struct worker);
	worker->event_fd = fd;
	pthread_mutex_init(&worker->lock, NULL);
	pthread_cond_init(&worker->changed, NULL);
	TAILQ_INIT(&worker->waiting);
	TAILQ_INIT(&worker->finished);
	return worker;
}

void worker_free(struct worker *worker)
{
	if (!worker)
		return;
	worker_drain(worker);
	pthread_mutex_lock(&worker->lock);
	worker->closing = true;
	pthread_cond_broadcast(&worker->changed);
	pthread_mutex_unlock(&worker->lock);
	if (worker->started)
		pthread_join(worker->thread, NULL);
	close(worker->event_fd);
	free(worker);
}

static void start_thread(struct worker *worker)
{
	sigset_t all, before;

	/* Signals are the loop's business. */
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &before);
	worker->started = pthread_create(&worker->thread, NULL, work, worker) == 0;
	pthread_sigmask(SIG_SETMASK, &before, NULL);
}

/* Each owner has at most one job in a round, and the queue is in order of rounds. */
static void enqueue(struct worker *worker, struct job *job)
{
	struct job *other = TAILQ_LAST(&worker->waiting, jobs);

	while (other && other->owner != job->owner)
		other = TAILQ_PREV(other, jobs, link);
	job->round = (other ? other->round : worker->round) + 1;

	other = other ?: TAILQ_FIRST(&worker->waiting);
	while (other && other->round <= job->round)
		other = TAILQ_NEXT(other, link);
	if (other)
		TAILQ_INSERT_BEFORE(other, job, link);
	else
		TAILQ_INSERT_TAIL(&worker->waiting, job, link);
}

void worker_submit(struct worker *worker, struct job *job)
{
	if (!worker->started)
		start_thread(worker);

	pthread_mutex_lock(&worker->lock);
	worker->unfinished++;
	/* With no thread to be had, a stall is better than a lost job. */
	if (worker->started)
		enqueue(worker, job);
	else
		run_job(worker, job);
	pthread_mutex_unlock(&worker->lock);
	pthread_cond_broadcast(&worker->changed);
}

void worker_report_costs(struct worker *worker, void (*charge)(uid_t owner, uint64_t cpu_ns))
{
	worker->charge = charge;
}

int worker_fd(const struct worker *worker)
{
	return worker->event_fd;
}

void worker_collect(struct worker *worker)
{
	eventfd_t ignored;

	eventfd_read(worker->event_fd, &ignored);
	for (;;) {
		pthread_mutex_lock(&worker->lock);
		struct job *job = take(&worker->finished);
		pthread_mutex_unlock(&worker->lock);
		if (!job)
			return;
		if (worker->charge)
			worker->charge(job->owner, job->cpu_ns);
		job->done(job);
	}
}

void worker_drain(struct worker *worker)
{
	for (;;) {
		pthread_mutex_lock(&worker->lock);
		while (worker->unfinished > 0)
			pthread_cond_wait(&worker->changed, &worker->lock);
		bool idle = TAILQ_EMPTY(&worker->finished);
		pthread_mutex_unlock(&worker->lock);
		if (idle)
			return;
		worker_collect(worker);
	}
}
