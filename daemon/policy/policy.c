#include "daemon/policy/policy.h"

#include "daemon/policy/settings.h"

bool policy_is_system_wide(const struct peer *peer)
{
	return peer->uid == 0 || peer->in_system_wide_group;
}

int policy_check_system_wide(const struct peer *peer, const char *what, const char *instead,
			     struct error *err)
{
	const char *group = settings.system_wide_group;

	if (policy_is_system_wide(peer))
		return 0;
	if (group[0])
		error_fill(err, ERROR_NOT_ALLOWED, "",
			   "cannot count %s: needs root or the group \"%s\"", what, group);
	else
		error_fill(err, ERROR_NOT_ALLOWED, "", "cannot count %s: needs root", what);
	return error_advise(err, -EACCES, "%s%s",
			    group[0] ? "ask an administrator to add you, and log in again"
				     : "ask an administrator to set SystemWideGroup=",
			    instead ?: "");
}

static bool all_equal(const unsigned ids[3], unsigned id)
{
	return ids[0] == id && ids[1] == id && ids[2] == id;
}

/* Why the peer could not trace the task, or NULL. */
static const char *objection(const struct peer *peer, const struct task_status *task)
{
	if (!all_equal(task->uids, peer->uid))
		return task->uids[0] == peer->uid ? "it runs with another user's privileges"
						  : "it belongs to another user";
	if (!all_equal(task->gids, peer->gid))
		return "it runs with another group than yours";
	/* The kernel asks for a subset of the tracer's, but a peer's are not known for sure. */
	if (task->capabilities != 0)
		return "it holds capabilities";
	if (task->has_memory && task->file_owner != peer->uid)
		return "it is not dumpable";
	return NULL;
}

int policy_check_task(const struct peer *peer, const struct task_status *task, struct error *err)
{
	const char *cause = peer->uid == 0 ? NULL : objection(peer, task);

	if (cause) {
		error_fill(err, ERROR_NOT_ALLOWED, "", "cannot count process %d: %s", task->pid,
			   cause);
		return error_advise(err, -EACCES, "only root may count it");
	}
	/* Without its memory, nothing tells whether it was dumpable. */
	return task->is_dead || (peer->uid != 0 && !task->has_memory) ? -ESRCH : 0;
}

bool policy_may_see(uid_t caller, uid_t owner)
{
	return caller == 0 || caller == owner;
}
