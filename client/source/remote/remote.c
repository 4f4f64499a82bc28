#include "client/source/remote/remote.h"

#include <signal.h>
#include <sys/signalfd.h>

#include "client/source/remote/pump.h"
#include "client/source/remote/ssh.h"
#include "common/base/file.h"
#include "common/base/unix.h"

struct relay {
	const struct remote_command *command;
	struct ssh ssh;
	struct buffer frames; /* not yet sent */
	bool input_ended;
	int last_signal;
};

static const int carried_signals[] = { SIGHUP, SIGINT, SIGQUIT, SIGTERM };

bool remote_carries_signal(int number)
{
	FOREACH(carried, carried_signals, ARRAY_SIZE(carried_signals))
		if (*carried == number)
			return true;
	return false;
}

int remote_catch_signals(void)
{
	sigset_t set;

	sigemptyset(&set);
	sigaddset(&set, SIGCHLD);
	FOREACH(carried, carried_signals, ARRAY_SIZE(carried_signals)) {
		struct sigaction action;

		/* As under nohup: a blocked signal would arrive although it is ignored. */
		if (sigaction(*carried, NULL, &action) == 0 && action.sa_handler != SIG_IGN)
			sigaddset(&set, *carried);
	}
	sigprocmask(SIG_BLOCK, &set, NULL);
	return signalfd(-1, &set, SFD_CLOEXEC);
}

static void add_frame(struct relay *relay, enum frame_kind kind, size_t number)
{
	const char header[FRAME_HEADER] = { kind, (char)(number >> 8), (char)number };

	buffer_append(&relay->frames, header, sizeof(header));
}

static void take_input(struct relay *relay)
{
	char data[PIPE_BUF];
	ssize_t n = relay->command->reads_input ? read(STDIN_FILENO, data, sizeof(data)) : 0;

	if (n < 0 && (errno == EINTR || errno == EAGAIN))
		return;
	relay->input_ended = n <= 0;
	add_frame(relay, n > 0 ? FRAME_DATA : FRAME_END, MAX(n, 0));
	buffer_append(&relay->frames, data, MAX(n, 0));
}

static void send_frames(struct relay *relay)
{
	ssize_t n = send(relay->ssh.input, relay->frames.data, relay->frames.size,
			 MSG_DONTWAIT | MSG_NOSIGNAL);

	if (n < 0 && errno != EINTR && errno != EAGAIN) {
		relay->input_ended = true;
		n = (ssize_t)relay->frames.size;
	}
	buffer_consume(&relay->frames, MAX(n, 0));
}

/*
 * Returns the signal if it is to end ssh instead, which hangs up on the command. That is so for a
 * repeat, since a frame can be stuck behind input that the command does not read.
 */
static int take_signal(struct relay *relay, int signals)
{
	struct signalfd_siginfo info;

	if (read(signals, &info, sizeof(info)) != sizeof(info) || info.ssi_signo == SIGCHLD)
		return 0;
	if (relay->command->terminal || relay->last_signal)
		return (int)info.ssi_signo;
	relay->last_signal = (int)info.ssi_signo;
	add_frame(relay, FRAME_SIGNAL, info.ssi_signo);
	return 0;
}

static int relay_until_end(struct relay *relay, int signals, struct error *err)
{
	const struct remote_command *command = relay->command;

	for (;;) {
		bool pending = relay->frames.size > 0;
		struct pollfd fds[] = {
			{ .fd = signals, .events = POLLIN },
			{ .fd = relay->ssh.output, .events = POLLIN },
			{ .fd = pending ? relay->ssh.input : -1, .events = POLLOUT },
			{ .fd = pending || relay->input_ended ? -1 : STDIN_FILENO,
			  .events = POLLIN },
		};
		char data[4 * PIPE_BUF];

		if (poll(fds, ARRAY_SIZE(fds), -1) < 0 && errno != EINTR)
			return error_errno(err, "cannot wait for ssh");
		int fatal = fds[0].revents ? take_signal(relay, signals) : 0;
		if (fatal)
			return 128 + fatal;
		if (fds[2].revents)
			send_frames(relay);
		if (fds[3].revents)
			take_input(relay);
		if (!fds[1].revents)
			continue;

		ssize_t n = read(relay->ssh.output, data, sizeof(data));
		if (n <= 0)
			return ssh_wait(&relay->ssh);
		int r = command->print(command->context, data, n, err);
		if (r < 0)
			return r;
	}
}

static void relay_clear(struct relay *relay)
{
	ssh_clear(&relay->ssh);
	buffer_clear(&relay->frames);
}

int remote_run(const struct remote_command *command, struct error *err)
{
	SCOPED(relay) struct relay relay = { .command = command, .ssh = SSH_INIT };
	SCOPED(buffer) struct buffer noise = { 0 };
	SCOPED(strv) struct strv words = { 0 };

	strv_add(&words, "bridge");
	strv_add(&words, "--exec");
	strv_add(&words, "--");
	strv_extend(&words, command->words);
	int r = ssh_start(&relay.ssh, command->host, &words, command->terminal, err);
	if (r == 0)
		r = ssh_await(&relay.ssh, &noise, err);
	if (r < 0)
		return r;
	file_write_all(STDERR_FILENO, noise.data, noise.size);

	AUTO_CLOSE int signals = remote_catch_signals();
	if (signals < 0)
		return error_errno(err, "cannot watch for signals");
	if (command->terminal)
		relay.input_ended = true;
	else if (!command->reads_input)
		take_input(&relay);
	return relay_until_end(&relay, signals, err);
}
