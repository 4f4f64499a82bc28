/*
 * usage: keeper COMMAND...
 * Stands in for systemd's descriptor store, where there is no systemd. Each time that the command
 * is killed, it is run again with the descriptors that it has stored. None is ever removed.
 */
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>

#define CAPACITY 16
#define FIRST_PASSED 3
#define FIRST_HELD 100

static int fds[CAPACITY], n_fds;
static char names[1024];

static void take_messages(int listener)
{
	for (;;) {
		union {
			struct cmsghdr header;
			char bytes[CMSG_SPACE(sizeof(int))];
		} control;
		char text[256] = "";
		struct msghdr message = { .msg_iov = &(struct iovec){ text, sizeof(text) - 1 },
					  .msg_iovlen = 1,
					  .msg_control = &control,
					  .msg_controllen = sizeof(control) };
		int fd;

		if (recvmsg(listener, &message, MSG_DONTWAIT) < 0)
			return;
		const char *name = strstr(text, "FDNAME=");
		if (!name || message.msg_controllen == 0 || n_fds == CAPACITY)
			continue;

		size_t used = strlen(names);
		snprintf(names + used, sizeof(names) - used, "%s%s", used ? ":" : "",
			 name + strlen("FDNAME="));
		memcpy(&fd, CMSG_DATA(&control.header), sizeof(fd));
		fds[n_fds++] = fcntl(fd, F_DUPFD_CLOEXEC, FIRST_HELD);
		close(fd);
	}
}

static void set_number(const char *variable, int number)
{
	char text[16];

	snprintf(text, sizeof(text), "%d", number);
	setenv(variable, text, 1);
}

static _Noreturn void run(char **command)
{
	for (int i = 0; i < n_fds; i++)
		dup2(fds[i], FIRST_PASSED + i);
	set_number("FDSTORE", CAPACITY);
	if (n_fds > 0) {
		set_number("LISTEN_PID", getpid());
		set_number("LISTEN_FDS", n_fds);
		setenv("LISTEN_FDNAMES", names, 1);
	}
	prctl(PR_SET_PDEATHSIG, SIGTERM);
	execvp(command[0], command);
	_exit(127);
}

int main(int argc, char **argv)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	socklen_t length = sizeof(address);
	int listener = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0), status = 0;

	/* The kernel chooses an abstract name. */
	if (argc < 2 || bind(listener, (struct sockaddr *)&address, sizeof(sa_family_t)) < 0 ||
	    getsockname(listener, (struct sockaddr *)&address, &length) < 0)
		return 2;
	address.sun_path[0] = '@';
	setenv("NOTIFY_SOCKET", address.sun_path, 1);

	do {
		take_messages(listener);
		if (fork() == 0)
			run(argv + 1);
	} while (wait(&status) > 0 && WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL);
	return status != 0;
}
