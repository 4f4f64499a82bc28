/* Runs commands, one at a time, and says what each cost and how it ended. */
#pragma once

#include <stdint.h>
#include <sys/resource.h>

#include "common/base/buffer.h"
#include "common/base/cleanup.h"
#include "common/base/cpulist.h"
#include "common/base/error.h"
#include "common/base/strv.h"

#define EXIT_TIMED_OUT 124
#define EXIT_CANNOT_RUN 126
#define EXIT_NOT_FOUND 127

/* It borrows all that it points to. Only argv is required. */
struct launch_spec {
	char *const *argv; /* ended by NULL; argv[0] is looked up in $PATH */
	/* Paths, such as /dev/null. NULL leaves ours. Outputs are truncated. */
	const char *input, *output, *errors;
	bool output_to_stderr;
	bool output_to_pipe;            /* which we read to its end */
	struct buffer *captured;        /* gets up to 1 MiB of that pipe; may be NULL */
	const struct dict *environment; /* added to ours */
	uint64_t timeout_ns;            /* then it and all its descendants are killed; 0 for none */
	const struct cpulist *cpus;     /* to pin it to */
	bool no_aslr;
};

struct launch_outcome {
	int status;            /* as a shell gives it: the exit code, 128 + signal, 124, 126, 127 */
	int exit_code, signal; /* the one that does not apply is -1 */
	bool timed_out;
	bool was_suspended;   /* by job control, so that its wall time means nothing */
	bool maxrss_is_bound; /* it is the spawner's, which the command did not pass */
	bool has_called;      /* the call of launch_release was sent; set after an error too */
	uint64_t wall_ns;     /* from just before its exec until it was reaped */
	struct rusage usage;  /* from then on, with the descendants that were waited for */
};

struct launcher;

/*
 * Make the launcher first, while the client is small and has caught no signal: commands start from
 * a copy of the client as it is now, with its directory, signal mask and dispositions, and their
 * maxrss cannot be below that copy's. The environment is read anew for each command.
 *
 * It calls interrupt_catch. A caught signal reaches the running command, once; ask
 * interrupt_signal whether to start another.
 */
int launcher_new(struct launcher **ret_launcher, struct error *err);
/* No more commands follow: the spawner may end while the caller does other things. */
void launcher_dismiss(struct launcher *launcher);
void launcher_free(struct launcher *launcher);
DEFINE_AUTO(launcher)

/* A pidfd of every command's parent, which the caller closes. -1 and errno on failure. */
int launcher_open_pidfd(const struct launcher *launcher);
/* Whether that process adopts what later commands leave running. With a timeout it always does. */
void launcher_adopt_orphans(struct launcher *launcher, bool adopts);
/* These three are as of the end of the last command. Whether any such orphan lives on. */
bool launcher_has_orphans(const struct launcher *launcher);
/* How many commands there have been, and the CPU time that they and their start have taken. */
uint64_t launcher_count(const struct launcher *launcher);
double launcher_cpu_s(const struct launcher *launcher);

/*
 * Hold, release and wait. A command that fails is no error. One that cannot be run is, and then
 * ret_outcome->status is 126 or 127; after any other error it is 0.
 */
int launch_run(struct launcher *launcher, const struct launch_spec *spec,
	       struct launch_outcome *ret_outcome, struct error *err);

/*
 * Start a process that stands just before its exec. The launcher owns its pidfd; if ret_pidfd is
 * NULL, this does not wait for the process. `connection` is a socket for launch_release, or -1.
 * `spec` must last until launch_cancel, or until launch_wait has given the outcome.
 */
int launch_hold(struct launcher *launcher, const struct launch_spec *spec, int connection,
		int *ret_pidfd, struct error *err);
/* End the held process without running the command. */
void launch_cancel(struct launcher *launcher);
/*
 * Let it go. `variables` are at most two short NAME=VALUE for its environment. Unless `call` is
 * empty, the spawner tries to send it when the command has ended, which is a wake-up sooner than we
 * could. Until then, nothing else may be sent on the connection.
 */
void launch_release(struct launcher *launcher, const struct strv *variables, const char *call);
/* As launch_run's end, but returns 1 early if `other_fd`, which may be -1, becomes readable. */
int launch_wait(struct launcher *launcher, int other_fd, struct launch_outcome *ret_outcome,
		struct error *err);
