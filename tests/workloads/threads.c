/*
 * threads MODE N [NAME]...: start N threads, name the first ones, and print "ready". Each line of
 * standard input is then a command, answered with "done"; its end ends the process.
 *
 *   idle   the threads sleep
 *   busy   they spin
 *   churn  each starts and joins short-lived threads all the time
 *   grow   they sleep, and are started only after "ready", a few each millisecond
 *
 *   touch      each idle thread takes exactly PAGES page faults
 *   spawn      a new thread does that, and ends
 *   undumpable the process becomes so
 */
#include <pthread.h>
#include <semaphore.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>

#define PAGES 1000
#define PAGE ((size_t)4096)
#define STACK_SIZE ((size_t)256 * 1024)

static sem_t finished;
static pthread_attr_t small_stack;

static pthread_t start(void *(*body)(void *), void *argument)
{
	pthread_t thread;

	if (pthread_create(&thread, &small_stack, body, argument) != 0) {
		fputs("threads: cannot start a thread\n", stderr);
		_exit(1);
	}
	return thread;
}

static void *touch(void *unused)
{
	char *memory = mmap(NULL, PAGES * PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS,
			    -1, 0);

	if (memory == MAP_FAILED)
		_exit(1);
	madvise(memory, PAGES * PAGE, MADV_NOHUGEPAGE);
	for (size_t i = 0; i < PAGES; i++)
		((volatile char *)memory)[i * PAGE] = 1;
	munmap(memory, PAGES * PAGE);
	return unused;
}

static void *idle(void *order)
{
	for (;;) {
		if (sem_wait(order) == 0) {
			touch(NULL);
			sem_post(&finished);
		}
	}
	return NULL;
}

static void *busy(void *unused)
{
	for (volatile unsigned long i = 0;; i++)
		continue;
	return unused;
}

static void *nap(void *unused)
{
	usleep(500);
	return unused;
}

static void *churn(void *unused)
{
	for (;;)
		pthread_join(start(nap, NULL), NULL);
	return unused;
}

static void obey(const char *command, sem_t *orders, size_t n)
{
	if (strcmp(command, "touch\n") == 0) {
		for (size_t i = 0; i < n; i++)
			sem_post(&orders[i]);
		for (size_t i = 0; i < n; i++)
			sem_wait(&finished);
	} else if (strcmp(command, "spawn\n") == 0) {
		pthread_join(start(touch, NULL), NULL);
	} else if (strcmp(command, "undumpable\n") == 0) {
		prctl(PR_SET_DUMPABLE, 0);
	}
}

int main(int argc, char **argv)
{
	if (argc < 3) {
		fputs("usage: threads idle|busy|churn|grow N [NAME]...\n", stderr);
		return 2;
	}
	void *(*body)(void *) = strcmp(argv[1], "busy") == 0    ? busy
				: strcmp(argv[1], "churn") == 0 ? churn
								: idle;
	size_t n = strtoul(argv[2], NULL, 10);
	sem_t *orders = calloc(n + 1, sizeof(*orders));
	char line[64];

	if (!orders)
		return 1;
	sem_init(&finished, 0, 0);
	pthread_attr_init(&small_stack);
	pthread_attr_setstacksize(&small_stack, STACK_SIZE);
	setlinebuf(stdout);
	bool grows = strcmp(argv[1], "grow") == 0;
	if (grows)
		puts("ready");
	for (size_t i = 0; i < n; i++) {
		if (grows)
			usleep(100);
		sem_init(&orders[i], 0, 0);
		pthread_t thread = start(body, &orders[i]);
		if (i + 3 < (size_t)argc)
			pthread_setname_np(thread, argv[i + 3]);
	}

	if (!grows)
		puts("ready");
	while (fgets(line, sizeof(line), stdin)) {
		obey(line, orders, n);
		puts("done");
	}
	_exit(0);
}
