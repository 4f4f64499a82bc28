#include "client/source/interrupt.h"

#include <errno.h>
#include <signal.h>
#include <sys/eventfd.h>

#include "common/base/macro.h"

#define PATIENCE 3

static volatile sig_atomic_t first_signal, caught, unrelayed, relay_pid;
static int event_fd = -1;

static void on_signal(int number)
{
	int saved_errno = errno;

	caught++;
	if (!first_signal)
		first_signal = number;
	if (relay_pid) {
		sigqueue(relay_pid, SIGRTMIN, (union sigval){ .sival_int = number });
	} else if (++unrelayed >= PATIENCE) {
		signal(number, SIG_DFL);
		raise(number);
	}
	eventfd_write(event_fd, 1);
	errno = saved_errno;
}

void interrupt_catch(void)
{
	static const int numbers[] = { SIGINT, SIGTERM, SIGHUP, SIGQUIT };
	struct sigaction action = { .sa_handler = on_signal, .sa_flags = SA_RESTART }, old;

	if (event_fd >= 0)
		return;
	event_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	sigfillset(&action.sa_mask);
	FOREACH(number, numbers, ARRAY_SIZE(numbers)) {
		/* That is how nohup works. */
		if (*number == SIGHUP && sigaction(SIGHUP, NULL, &old) == 0 &&
		    old.sa_handler == SIG_IGN)
			continue;
		sigaction(*number, &action, NULL);
	}
}

int interrupt_signal(void)
{
	return first_signal;
}

unsigned interrupt_count(void)
{
	return caught;
}

int interrupt_fd(void)
{
	return event_fd;
}

void interrupt_relay_to(pid_t pid)
{
	relay_pid = pid;
}
