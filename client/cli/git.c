#include "client/cli/git.h"

#include <errno.h>
#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>

#include "common/base/buffer.h"
#include "common/base/cleanup.h"
#include "common/base/file.h"
#include "common/base/text.h"

#define LARGEST_STATUS ((size_t)64 << 20)

/* git's own complaint goes to stderr. */
static bool read_status(struct buffer *into)
{
	static const char *const argv[] = { "git",      "--no-optional-locks",
					    "status",   "--porcelain=v2",
					    "--branch", "--untracked-files=no",
					    NULL };
	posix_spawn_file_actions_t actions;
	int ends[2], status = -1;
	pid_t pid;

	if (pipe2(ends, O_CLOEXEC) < 0)
		return false;
	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
	bool started = posix_spawnp(&pid, "git", &actions, NULL, (char *const *)argv, environ) == 0;
	posix_spawn_file_actions_destroy(&actions);
	close(ends[1]);
	int r = file_read_fd(ends[0], LARGEST_STATUS, into);
	close(ends[0]);
	return started && waitpid(pid, &status, 0) == pid && status == 0 && r == 0;
}

/* CI systems check out a commit, not a branch, and name the branch in the environment. */
static const char *branch_of_ci_job(void)
{
	static const char *const names[] = { "GITHUB_HEAD_REF", "GITHUB_REF_NAME",
					     "CI_COMMIT_REF_NAME", "BUILDKITE_BRANCH",
					     "BRANCH_NAME" };

	FOREACH(name, names, ARRAY_SIZE(names))
		if (getenv(*name) && getenv(*name)[0])
			return getenv(*name);
	return NULL;
}

static void add_tag(struct dict *tags, const char *key, const char *value)
{
	if (value && !dict_get(tags, key))
		dict_set(tags, key, value);
}

int git_add_tags(struct dict *tags, struct error *err)
{
	SCOPED(buffer) struct buffer status = { 0 };
	const char *commit = NULL, *branch = NULL;
	bool is_dirty = false;

	for (char *rest = read_status(&status) ? status.data : NULL; rest && *rest;) {
		const char *line = strsep(&rest, "\n");

		commit = text_after(line, "# branch.oid ") ?: commit;
		branch = text_after(line, "# branch.head ") ?: branch;
		is_dirty |= line[0] != '#';
	}
	if (!commit || !branch || streq(commit, "(initial)")) {
		error_fill(err, ERROR_LOCAL, "", "--git: git names no commit for this folder");
		return error_advise(err, -ENOENT,
				    "run it in a checkout, with git installed, or use --tag");
	}
	add_tag(tags, "commit", commit);
	add_tag(tags, "branch", streq(branch, "(detached)") ? branch_of_ci_job() : branch);
	add_tag(tags, "dirty", is_dirty ? "true" : NULL);
	return 0;
}
