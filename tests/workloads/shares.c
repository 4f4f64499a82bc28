/*
 * usage: shares spin|weave|touch N [PERCENT]
 * The functions one, three and six do that many tenths of the work: N rounds of a loop, or N fresh
 * pages, for each tenth. `three` does PERCENT of the whole on top. With N as -, it prints "ready",
 * and then does the work and prints "done" for each number that it reads. A 0 makes it undumpable.
 * weave spins in 50 turns, so that a machine's changes of speed hit all three alike.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>

#ifdef __clang__
#define DISTINCT __attribute__((noinline, aligned(64)))
#else
#define DISTINCT __attribute__((noipa, aligned(64)))
#endif
#define UNCHECKED __attribute__((no_sanitize("address", "undefined")))

static int touches, turns;

static inline __attribute__((always_inline)) UNCHECKED void work(long n)
{
	long page = getpagesize();

	if (!touches) {
		/* Each round waits for the last one's product, so its time is the same anywhere. */
		for (unsigned long x = 3; n-- > 0; x *= x)
			__asm__ volatile("" : "+r"(x));
		return;
	}

	volatile char *memory =
		mmap(NULL, n * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (memory == MAP_FAILED)
		exit(1);
	madvise((void *)memory, n * page, MADV_NOHUGEPAGE);
	for (long i = 0; i < n; i++)
		memory[i * page] = 1;
	munmap((void *)memory, n * page);
}

static DISTINCT UNCHECKED void one(long n)
{
	work(n);
}

static DISTINCT UNCHECKED void three(long n, long percent)
{
	work(3 * n + n * percent / 10);
}

static DISTINCT UNCHECKED void six(long n)
{
	work(6 * n);
}

static void do_all(long n, long percent)
{
	for (int i = 0; i < turns; i++) {
		one(n / turns);
		three(n / turns, percent);
		six(n / turns);
	}
}

int main(int argc, char **argv)
{
	char line[64];

	if (argc < 3)
		return 2;
	touches = strcmp(argv[1], "touch") == 0;
	turns = strcmp(argv[1], "weave") == 0 ? 50 : 1;
	long percent = argc > 3 ? strtol(argv[3], NULL, 10) : 0;
	if (strcmp(argv[2], "-") != 0) {
		do_all(strtol(argv[2], NULL, 10), percent);
		return 0;
	}

	setlinebuf(stdout);
	for (puts("ready"); fgets(line, sizeof(line), stdin); puts("done")) {
		long n = strtol(line, NULL, 10);

		if (n > 0)
			do_all(n, percent);
		else
			prctl(PR_SET_DUMPABLE, 0);
	}
	return 0;
}
