#include "client/source/daemon/unit.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>

#include "common/base/alloc.h"
#include "common/base/cleanup.h"
#include "common/base/file.h"
#include "common/base/text.h"

#define LONGEST_ANSWER 8192

/* Run a program, which reports its own troubles, and collect what it prints. */
static int ask(const struct strv *words, struct buffer *answer, struct error *err)
{
	posix_spawn_file_actions_t actions;
	int ends[2], status = 0;
	pid_t pid;

	if (pipe2(ends, O_CLOEXEC) < 0)
		return error_errno(err, "cannot make a pipe");
	AUTO_CLOSE int output = ends[0];

	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
	posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
	int error = posix_spawnp(&pid, words->items[0], &actions, NULL, words->items, environ);
	posix_spawn_file_actions_destroy(&actions);
	close(ends[1]);
	if (error)
		return error_set(err, -error, "cannot run %s: %s", words->items[0],
				 strerror(error));

	int r = file_read_fd(output, LONGEST_ANSWER, answer);
	close_fd(&output);
	TEMP_FAILURE_RETRY(waitpid(pid, &status, 0));
	return r < 0 || status != 0 ? error_set(err, -EIO, "systemctl show failed") : 0;
}

int unit_cgroup(const char *unit, const char *host, char **ret_cgroup, struct error *err)
{
	SCOPED(buffer) struct buffer answer = { 0 };
	SCOPED(strv) struct strv words = { 0 };

	strv_add(&words, "systemctl");
	if (host)
		strv_add_once(&words, "--host=%s", host);
	strv_add(&words, "show");
	strv_add(&words, "--property=ControlGroup");
	strv_add(&words, "--value");
	strv_add(&words, "--");
	strv_add(&words, unit);
	int r = ask(&words, &answer, err);
	if (r < 0) {
		error_fill_prefix(err, "cannot find the cgroup of %s", unit);
		return error_advise(err, r, "name the cgroup with -G instead");
	}

	const char *path = answer.data ? text_trim(answer.data) : "";
	if (path[0] != '/' || strchr(path, '\n')) {
		error_fill(err, ERROR_NO_SUCH_TARGET, "", "%s is not one running unit", unit);
		return error_advise(err, -ESRCH, "systemctl list-units shows them");
	}
	*ret_cgroup = xstrdup(path);
	return 0;
}
