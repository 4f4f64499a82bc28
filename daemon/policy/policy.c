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

/*
 * Anyone can have every capability inside a user namespace of their own, or execute a privileged
 * program after connecting. Such an exec empties the ambient set, so only that set is believed.
 */
uint64_t policy_ambient_of(const struct peer *peer, const struct task_status *process)
{
	bool is_the_peer =
		all_equal(process->uids, peer->uid) && all_equal(process->gids, peer->gid);

	return is_the_peer && process->in_our_user_namespace && !process->is_dead ? process->ambient
										  : 0;
}

struct peer policy_confirm(const struct peer *peer)
{
	struct peer confirmed = *peer;
	struct task_status status;

	if (peer->capabilities &&
	    task_status((struct task_id){ peer->pid, peer->pid }, &status) == 0 &&
	    task_start_time(peer->pid) == peer->start_time)
		confirmed.capabilities &= policy_ambient_of(peer, &status);
	else
		confirmed.capabilities = 0;
	return confirmed;
}

/* Why the peer could not trace the task, or NULL. */
static const char *objection(const struct peer *peer, const struct task_status *task)
{
	if (!all_equal(task->uids, peer->uid))
		return task->uids[0] == peer->uid ? "it runs with another user's privileges"
						  : "it belongs to another user";
	if (!all_equal(task->gids, peer->gid))
		return "it runs with another group than yours";
	if (task->capabilities & ~peer->capabilities)
		return "it holds capabilities that you do not";
	if (task->capabilities && !task->in_our_user_namespace)
		return "it holds capabilities in another user namespace";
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

/*
 * With one uid, one gid and no capability, a thread gains credentials only by an exec, which costs
 * any but the leader its id, or in a new user namespace, which takes a process with one thread.
 * That leaves being dumpable, which the file's owner shows.
 */
bool policy_still_holds(const struct peer *peer, struct task_file *file,
			const struct task_status *passed)
{
	return file->id.tid != passed->pid && (peer->uid == 0 || passed->capabilities == 0) &&
	       task_has_owner(file, passed->file_owner);
}

bool policy_may_see(uid_t caller, uid_t owner)
{
	return caller == 0 || caller == owner;
}
