/*
 * usage: regions STEP...
 *
 * +NAME and -NAME begin and end a region, and a number touches that many new pages. "fork" makes
 * parent and child both do the remaining steps, and "thread" two threads. "close" closes every
 * descriptor from 3 on, and opens a file on the first. "pairs=N" times N empty regions, and prints
 * the nanoseconds for each. The exit status is 1 if a mark failed.
 */
#include <fcntl.h>
#include <perfmond.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static atomic_int failed;

static void touch(size_t n_pages)
{
	size_t page = (size_t)sysconf(_SC_PAGESIZE), size = n_pages * page;
	char *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (memory == MAP_FAILED)
		abort();
	madvise(memory, size, MADV_NOHUGEPAGE);
	for (size_t i = 0; i < size; i += page)
		((volatile char *)memory)[i] = 1;
	munmap(memory, size);
}

static void time_pairs(unsigned long n)
{
	struct timespec start, end;
	int r = 0;

	clock_gettime(CLOCK_MONOTONIC, &start);
	for (unsigned long i = 0; i < n; i++) {
		r |= perfmond_region_begin("empty");
		r |= perfmond_region_end("empty");
	}
	clock_gettime(CLOCK_MONOTONIC, &end);
	failed |= r != 0;
	printf("%.2f\n",
	       ((double)(end.tv_sec - start.tv_sec) * 1e9 + (double)(end.tv_nsec - start.tv_nsec)) /
		       (double)n);
}

static void *do_steps(void *steps)
{
	pthread_t threads[8];
	size_t n_threads = 0;

	for (char **step = steps; *step; step++) {
		if (**step == '+') {
			failed |= perfmond_region_begin(*step + 1) != 0;
		} else if (**step == '-') {
			failed |= perfmond_region_end(*step + 1) != 0;
		} else if (strcmp(*step, "fork") == 0) {
			failed |= fork() < 0;
		} else if (strcmp(*step, "thread") == 0 && n_threads < 8) {
			if (pthread_create(&threads[n_threads++], NULL, do_steps, step + 1) != 0)
				abort();
		} else if (strcmp(*step, "close") == 0) {
			closefrom(3);
			failed |= open("/dev/null", O_RDONLY | O_CLOEXEC) < 0;
		} else if (strncmp(*step, "pairs=", strlen("pairs=")) == 0) {
			time_pairs(strtoul(*step + strlen("pairs="), NULL, 10));
		} else {
			touch(strtoul(*step, NULL, 10));
		}
	}
	while (n_threads > 0)
		pthread_join(threads[--n_threads], NULL);
	return NULL;
}

int main(int argc, char **argv)
{
	int status;

	do_steps(argv + (argc > 0));
	while (wait(&status) > 0)
		failed |= status != 0;
	return failed;
}
