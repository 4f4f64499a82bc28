/*
 * The small process that is every command's parent; launch.c is its only user. A command's maxrss
 * includes the process that started it, and the client grows with each run. The spawner
 * also has nothing else to do, so a client that is stuck on its output delays no clock or timeout.
 */
#pragma once

#include <sched.h>
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/resource.h>

#define SPAWN_LATE_VARIABLES 2
#define SPAWN_MAX_VARIABLE 256
#define SPAWN_MAX_CALL 128

enum spawn_stream {
	STREAM_INHERITED,
	STREAM_PASSED,
	STREAM_NULL, /* the spawner keeps /dev/null open */
};

/*
 * It comes with a descriptor for each stream that is passed, and then with the connection if it has
 * one. The strings follow it.
 */
struct spawn_request {
	size_t n_arguments, n_variables;
	size_t strings_size; /* of the arguments and then the variables, each with its NUL */
	enum spawn_stream streams[3];
	bool pinned, no_aslr;
	bool wants_pidfd; /* otherwise there is no spawn_held */
	bool adopts_orphans, has_connection;
	cpu_set_t cpus[8];
	uint64_t timeout_ns;
};

/* The answer comes with the held process's pidfd. */
struct spawn_held {
	int error; /* an errno; then there is no pidfd, and nothing follows */
};

/* The client's next word. */
struct spawn_release {
	bool go; /* if not, the process ends without its exec */
	/* Each is empty, or NAME=VALUE for its environment. */
	char variables[SPAWN_LATE_VARIABLES][SPAWN_MAX_VARIABLE];
	char call[SPAWN_MAX_CALL]; /* to send on the connection once the process has ended */
};

enum spawn_step {
	SPAWN_EXEC,
	SPAWN_FORK,
	SPAWN_REDIRECT,
	SPAWN_PIN,
	SPAWN_NO_ASLR,
};

/* Sent when the process has ended. */
struct spawn_report {
	int error; /* the errno of a step that failed */
	enum spawn_step step;
	int wait_status;
	bool timed_out, maxrss_is_bound, was_suspended;
	bool has_called;
	bool has_orphans; /* some that the spawner has adopted live on */
	uint64_t wall_ns;
	struct rusage usage;
	uint64_t all_cpu_us; /* of the spawner, and of all that it has reaped so far */
};

/*
 * Serve requests until the socket closes. All signals must be blocked, and `mask` is the one for
 * commands. SIGRTMIN asks it to pass the signal in its value on to the command.
 */
_Noreturn void spawner_serve(int socket, const sigset_t *mask);
/* Sleep until there is a message. A blocked read would also wake each time that the peer reads. */
void spawner_await(int socket);
