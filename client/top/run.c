/* perfmon-top: what `perfmonctl top` executes. */
#include <poll.h>
#include <signal.h>
#include <sys/socket.h>

#include "client/cli/invocation.h"
#include "client/cli/request.h"
#include "client/top/proc.h"
#include "client/top/processes.h"
#include "client/top/screen.h"
#include "client/top/target.h"
#include "client/verb/top.h"
#include "common/base/alloc.h"
#include "common/base/clock.h"
#include "common/base/text.h"
#include "common/model/metric.h"

#define DEFAULT_INTERVAL_NS NS_PER_S
/* Below this, the kernel's ticks are too coarse for a CPU's use, and the eye too slow. */
#define SHORTEST_INTERVAL_NS (100 * NS_PER_MS)
#define FIRST_INTERVAL_NS (300 * NS_PER_MS)

struct top {
	struct request request;
	struct connection *connection;
	struct description daemon;
	struct processes *processes; /* with no target */
	struct target_source target; /* otherwise */
	struct board board;
	uint64_t interval_ns;
};

static volatile sig_atomic_t fatal_signal, daemon_fd = -1;

static void top_clear(struct top *top)
{
	daemon_fd = -1;
	board_clear(&top->board);
	target_source_clear(&top->target);
	processes_free(top->processes);
	description_clear(&top->daemon);
	connection_free(top->connection);
	request_clear(&top->request);
}

/* Shutting the socket ends any wait, even for a daemon that hangs. */
static void on_signal(int number)
{
	int saved_errno = errno;

	fatal_signal = number;
	shutdown(daemon_fd, SHUT_RDWR);
	errno = saved_errno;
}

static void catch_signals(const struct top *top)
{
	static const int numbers[] = {
		SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGALRM, SIGUSR1, SIGUSR2
	};
	const struct sigaction action = { .sa_handler = on_signal };

	daemon_fd = connection_fd(top->connection);
	FOREACH(number, numbers, ARRAY_SIZE(numbers))
		sigaction(*number, &action, NULL);
}

static int choose_sort(const struct invocation *call, struct board *board, struct error *err)
{
	const char *name = ((const struct top_options *)call->own)->sort ?: "cpu";

	for (board->sort = 0; board->sort < N_COLUMNS; board->sort++)
		if (streq(name, column_names[board->sort]))
			return 0;
	return usage_error(call, err,
			   "--sort: \"%s\" is none of id, name, cpu, cpi, faults and switches",
			   name);
}

static int read_options(const struct invocation *call, struct top *top, struct error *err)
{
	struct start_spec *spec = &top->request.spec;
	bool has_target = request_names_target(&call->shared);

	int r = choose_sort(call, &top->board, err);
	if (r == 0)
		r = request_from_flags(&top->request, call, err);
	if (r < 0)
		return r;
	top->interval_ns = spec->interval_ns ?: DEFAULT_INTERVAL_NS;
	if (top->interval_ns < SHORTEST_INTERVAL_NS)
		return usage_error(call, err, "-I: top refreshes every 100ms at most");
	if (spec->by_cpu && spec->by_thread)
		return usage_error(call, err, "--by: top shows threads or CPUs, not both");
	if (call->shared.by.n > 0 && !has_target)
		return usage_error(call, err, "--by needs a target");

	r = meter_check_cgroup(spec->target.cgroup, err);
	if (r < 0)
		return r;

	top->board.shows_topdown = ((const struct top_options *)call->own)->topdown;
	if (top->board.shows_topdown)
		strv_add(&spec->metrics, "topdown");
	spec->interval_ns = 0;
	spec->by_thread = call->shared.pid && !spec->by_cpu;
	spec->by_cpu = has_target && !spec->by_thread;
	metric_defaults(spec->target.cpus || spec->target.cgroup ? DEFAULTS_OF_CPUS
								 : DEFAULTS_OF_PROCESS,
			&spec->optional_metrics);

	return 0;
}

static char *name_subject(const struct shared_options *options)
{
	struct proc_entry process;

	if (options->pid)
		return xasprintf("%s (%d)%s",
				 proc_read((pid_t)options->pid, &process) ? process.name
									  : "process",
				 (int)options->pid, options->children ? " and its children" : "");
	if (options->cpus)
		return xasprintf("CPU %s", options->cpus);
	if (options->all_cpus)
		return xstrdup("all CPUs");
	return xstrdup(options->unit
			       ?: options->cgroup
			       ?: geteuid() == 0 ? "all processes"
						 : "your processes");
}

static void choose_source(const struct invocation *call, struct top *top)
{
	const struct start_spec *spec = &top->request.spec;
	AUTO_FREE char *subject = name_subject(&call->shared);
	struct board *board = &top->board;

	board->title =
		xasprintf("%s: %s, every %g s%s", top->daemon.host->name, subject,
			  ns_to_s(top->interval_ns), spec->user_only ? ", user mode only" : "");
	board->id_title = spec->by_cpu ? "CPU" : spec->by_thread ? "TID" : "PID";
	board->noun = spec->by_cpu ? "CPUs" : spec->by_thread ? "threads" : "processes";
	if (request_names_target(&call->shared))
		top->target = (struct target_source){ .connection = top->connection,
						      .spec = spec,
						      .pid = (pid_t)call->shared.pid,
						      .pidfd = top->request.pidfd };
	else
		top->processes = processes_new(top->connection, &top->daemon, spec);
}

static int refresh_board(struct top *top, struct error *err)
{
	if (top->board.ended)
		return 0;
	return top->processes ? processes_refresh(top->processes, &top->board, err)
			      : target_source_refresh(&top->target, &top->board, err);
}

/* Returns whether the terminal is still there. A resize ends the wait too, by its signal. */
static bool wait_for_key(uint64_t deadline_ns)
{
	struct pollfd keyboard = { .fd = STDIN_FILENO, .events = POLLIN };
	uint64_t left_ns = deadline_ns - MIN(deadline_ns, clock_monotonic_ns());

	/* A signal that comes just before the poll would otherwise wait out a long interval. */
	poll(&keyboard, 1, (int)(MIN(left_ns, NS_PER_S) / NS_PER_MS) + 1);
	return !(keyboard.revents & (POLLHUP | POLLERR | POLLNVAL));
}

static int show_until_done(struct top *top, struct error *err)
{
	AUTO(screen) struct screen *screen = NULL;
	uint64_t due_ns = clock_monotonic_ns() + MIN(top->interval_ns, FIRST_INTERVAL_NS);

	catch_signals(top);
	int r = screen_open(&screen, err);
	while (r == 0 && !fatal_signal && screen_take_keys(screen, &top->board)) {
		screen_draw(screen, &top->board);
		/* The terminal has gone. Its SIGHUP may come later, or only to the shell. */
		if (!wait_for_key(due_ns)) {
			fatal_signal = SIGHUP;
			break;
		}
		if (clock_monotonic_ns() < due_ns)
			continue;
		r = refresh_board(top, err);
		/* However long that took, the next figures cover a useful time. */
		due_ns =
			MAX(due_ns + top->interval_ns, clock_monotonic_ns() + top->interval_ns / 2);
	}
	return r;
}

static int run_top(struct invocation *call, struct error *err)
{
	SCOPED(top) struct top top = { 0 };

	int r = read_options(call, &top, err);
	if (r < 0)
		return r;
	if (!isatty(STDIN_FILENO) || !isatty(STDOUT_FILENO)) {
		error_fill(err, ERROR_LOCAL, "", "top needs a terminal");
		return error_advise(err, -ENOTTY,
				    "for a file or a pipe, use perfmonctl attach -I 1s");
	}
	r = address_connect(&call->shared.address, 0, &top.connection, err);
	if (r == 0)
		r = description_fetch(top.connection, &top.daemon, err);
	if (r < 0)
		return r;

	/* Before the screen opens, so that a refusal is an ordinary message. */
	choose_source(call, &top);
	r = refresh_board(&top, err);
	return r < 0 ? r : show_until_done(&top, err);
}

static int top_run(struct invocation *call, struct error *err)
{
	int r = run_top(call, err);

	/* The terminal is restored. Now end as the signal meant, so that a shell knows. */
	if (fatal_signal) {
		signal(fatal_signal, SIG_DFL);
		raise(fatal_signal);
	}
	return r;
}

int main(int argc, char **argv)
{
	return invocation_main(&verb_top, top_run, argv + (argc > 0));
}
