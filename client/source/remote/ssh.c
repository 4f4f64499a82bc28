#include "client/source/remote/ssh.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "client/source/interrupt.h"
#include "common/base/alloc.h"
#include "common/base/file.h"
#include "common/base/text.h"
#include "common/base/unix.h"

#define SSH_FAILED 255
#define SHELL_CANNOT_RUN 126
#define SHELL_NOT_FOUND 127
#define LONGEST_PREAMBLE ((size_t)64 * 1024)

void shell_quote(struct buffer *out, const char *word)
{
	buffer_putc(out, '\'');
	for (; *word; word++) {
		/* Inside quotes, fish acts on a backslash and csh on a bang. */
		if (strchr("'\\!", *word))
			buffer_printf(out, "'\\%c'", *word);
		else
			buffer_putc(out, *word);
	}
	buffer_putc(out, '\'');
}

static const char *setting(const char *variable, const char *fallback)
{
	const char *value = getenv(variable);

	return value && value[0] ? value : fallback;
}

static const char *remote_program(void)
{
	return setting("PERFMON_REMOTE_PROGRAM", "perfmonctl");
}

static void build_command(struct strv *argv, const char *host, const struct strv *words,
			  bool terminal)
{
	SCOPED(buffer) struct buffer remote = { 0 };
	const char *custom = setting("PERFMON_SSH", NULL);

	if (custom) {
		AUTO_FREE char *script = xasprintf("exec %s \"$@\"", custom);

		strv_add(argv, "/bin/sh");
		strv_add(argv, "-c");
		strv_add(argv, script);
	}
	strv_add(argv, "ssh");
	strv_add(argv, terminal ? "-tt" : "-T");
	strv_add(argv, "-x");
	strv_add(argv, "-enone");
	/* ssh refuses a command if its configuration has one of its own. */
	strv_add(argv, "-oRemoteCommand=none");

	if (terminal)
		strv_add(argv, "-oLogLevel=ERROR"); /* or it says "Connection closed" each time */
	strv_add(argv, "--");
	strv_add(argv, host);

	buffer_printf(&remote, "exec %s", remote_program());
	FOREACH(word, words->items, words->n) {
		buffer_putc(&remote, ' ');
		shell_quote(&remote, *word);
	}
	strv_add(argv, remote.data);
}

/* If exec fails, its errno goes to `report`. */
static _Noreturn void exec_ssh(char **argv, int channel, bool terminal, int report)
{
	sigset_t none;

	prctl(PR_SET_PDEATHSIG, SIGTERM);
	signal(SIGINT, SIG_IGN);
	signal(SIGQUIT, SIG_IGN);
	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, NULL);
	if (!terminal)
		dup2(channel, STDIN_FILENO);
	dup2(channel, STDOUT_FILENO);
	execvp(argv[0], argv);
	file_write_all(report, &(int){ errno }, sizeof(int));
	_exit(SHELL_NOT_FOUND);
}

int ssh_start(struct ssh *ssh, const char *host, const struct strv *words, bool terminal,
	      struct error *err)
{
	SCOPED(strv) struct strv argv = { 0 };
	int pair[2], report[2], cause;

	if (!host[0])
		return error_set(err, -EINVAL, "-H: the name of the host is empty");
	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, pair) < 0)
		return error_errno(err, "cannot make a socket for ssh");
	AUTO_CLOSE int theirs = pair[1];
	ssh->host = host;
	ssh->output = pair[0];
	ssh->input = terminal ? -1 : fcntl(pair[0], F_DUPFD_CLOEXEC, 0);
	if ((!terminal && ssh->input < 0) || pipe2(report, O_CLOEXEC) < 0)
		return error_errno(err, "cannot make a pipe for ssh");
	AUTO_CLOSE int failure = report[0];

	build_command(&argv, host, words, terminal);
	pid_t pid = fork();
	if (pid == 0)
		exec_ssh(argv.items, theirs, terminal, report[1]);
	close(report[1]);
	if (pid < 0)
		return error_errno(err, "cannot start ssh");
	ssh->pid = pid;
	if (TEMP_FAILURE_RETRY(read(failure, &cause, sizeof(cause))) != sizeof(cause))
		return 0;
	error_fill(err, ERROR_LOCAL, "", "cannot run ssh: %s", strerror(cause));
	return error_advise(err, -ENOENT, "install openssh-client, or set PERFMON_SSH");
}

int ssh_wait(struct ssh *ssh)
{
	int status = 0;

	close_fd(&ssh->input);
	close_fd(&ssh->output);
	if (ssh->pid > 0)
		TEMP_FAILURE_RETRY(waitpid(ssh->pid, &status, 0));
	ssh->pid = 0;
	return WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
}

void ssh_clear(struct ssh *ssh)
{
	if (ssh->pid > 0)
		kill(ssh->pid, SIGTERM);
	ssh_wait(ssh);
}

/* ssh, the shell or the far end has said why on stderr; this says whose words those were. */
static int explain_end(struct ssh *ssh, struct error *err)
{
	int status = ssh_wait(ssh);

	if (status == SHELL_NOT_FOUND || status == SHELL_CANNOT_RUN) {
		error_fill(err, ERROR_LOCAL, "", "%s: cannot run %s there", ssh->host,
			   remote_program());
		return error_advise(
			err, -ENOENT,
			"install perfmond on that host, or put the path in PERFMON_REMOTE_PROGRAM%s",
			setting("PERFMON_SSH", NULL) ? ", or correct PERFMON_SSH" : "");
	}
	if (status == SSH_FAILED) {
		error_fill(err, ERROR_LOCAL, "", "%s: ssh failed", ssh->host);
		return error_advise(err, -EHOSTUNREACH,
				    "check that you can log in there with ssh alone");
	}
	return error_set(err, -ECONNRESET, "%s: %s ended there with status %d before it answered",
			 ssh->host, remote_program(), status);
}

/* A byte at a time, since what follows the NUL is not ours to read. */
static int read_to_nul(int fd, struct buffer *text)
{
	/* A verb may catch Ctrl-C for its totals, but a silent host must not keep it waiting. */
	struct pollfd fds[] = {
		{ .fd = fd, .events = POLLIN },
		{ .fd = interrupt_signal() ? -1 : interrupt_fd(), .events = POLLIN },
	};
	char c;

	while (text->size < LONGEST_PREAMBLE) {
		if (TEMP_FAILURE_RETRY(poll(fds, ARRAY_SIZE(fds), -1)) < 0 || fds[1].revents)
			return -EINTR;
		if (TEMP_FAILURE_RETRY(read(fd, &c, 1)) != 1)
			return -ECONNRESET;
		if (!c)
			return 0;
		buffer_putc(text, c);
	}
	return -E2BIG;
}

int ssh_await(struct ssh *ssh, struct buffer *text, struct error *err)
{
	buffer_puts(text, "");
	int r = read_to_nul(ssh->output, text);
	if (r == 0)
		return 0;
	if (r == -EINTR)
		return error_set(err, r, "%s: interrupted while connecting", ssh->host);
	if (r == -E2BIG) {
		error_fill(err, ERROR_LOCAL, "", "%s: logging in prints more than 64 KiB",
			   ssh->host);
		return error_advise(err, -EBADMSG,
				    "make the login scripts there quiet when they run a command");
	}
	file_write_all(STDERR_FILENO, text->data, text->size);
	return explain_end(ssh, err);
}

/* One call shows that the whole way is open, and its answer marks the end of any login noise. */
static int knock(struct ssh *ssh, struct error *err)
{
	SCOPED(varlink_message) struct varlink_message reply = { 0 };
	SCOPED(buffer) struct buffer call = { 0 };
	SCOPED(buffer) struct buffer text = { 0 };
	struct json_writer w = varlink_begin_call(&call, COUNTERS_INTERFACE ".Describe", false);

	varlink_end(&w);
	unix_send(ssh->input, call.data, call.size, NULL, 0);
	int r = ssh_await(ssh, &text, err);
	if (r < 0)
		return r;

	/* A daemon that turns the connection away says why. */
	const char *refusal = strstr(text.data, "{\"error\":");
	r = refusal ? varlink_parse_reply(refusal, strlen(refusal), &reply, err) : 0;
	return r < 0 ? error_prefix(err, r, "%s", ssh->host) : 0;
}

int ssh_connect(const char *host, const char *socket, bool may_be_private,
		struct connection **ret_connection, struct error *err)
{
	SCOPED(strv) struct strv words = { 0 };
	SCOPED(ssh) struct ssh ssh = SSH_INIT;

	strv_add(&words, "bridge");
	if (!may_be_private)
		strv_add(&words, "--no-private");
	if (socket) {
		strv_add(&words, "--socket");
		strv_add(&words, socket);
	}
	int r = ssh_start(&ssh, host, &words, false, err);
	if (r == 0)
		r = knock(&ssh, err);
	if (r < 0)
		return r;

	*ret_connection = connection_new(steal_fd(&ssh.output), ssh.pid, NULL);
	ssh.pid = 0;
	return 0;
}
