#include "daemon/api/audit.h"

#include <inttypes.h>
#include <sys/stat.h>

#define SD_JOURNAL_SUPPRESS_LOCATION
#include <systemd/sd-journal.h>

#include "common/base/alloc.h"
#include "common/base/log.h"
#include "common/base/text.h"
#include "daemon/api/service.h"
#include "daemon/pmu/kernel.h"
#include "daemon/policy/machine.h"
#include "daemon/policy/quota.h"

/* perfmond(8) lists these. */
#define MESSAGE_STARTED "MESSAGE_ID=5f0c1e9a7b3d4c26a8e41d70b69f3c52"
#define MESSAGE_REFUSED "MESSAGE_ID=c37a82d4e15b49f09d6b2a8e47c105f3"
#define IDENTIFIER "SYSLOG_IDENTIFIER=perfmond"

static bool has_journal;

static void to_journal(int priority, const char *line)
{
	sd_journal_send("MESSAGE=%s", line, "PRIORITY=%d", priority, IDENTIFIER, NULL);
}

void audit_setup(void)
{
	const char *announced = getenv("JOURNAL_STREAM");
	struct stat stream;

	if (!announced || machine.is_private || fstat(STDERR_FILENO, &stream) < 0)
		return;
	AUTO_FREE char *actual =
		xasprintf("%ju:%ju", (uintmax_t)stream.st_dev, (uintmax_t)stream.st_ino);
	has_journal = streq(announced, actual);
	if (has_journal)
		log_redirect(to_journal);
}

static bool may_log(const struct peer *peer)
{
	uint64_t held_back = 0;

	/* A private daemon's stderr is its client's, who hears of refusals anyway. */
	if (machine.is_private ||
	    !quota_may_log(account_of(peer->uid), kernel.now_ns(), &held_back))
		return false;
	if (held_back > 0)
		log_notice("%" PRIu64 " entries about uid %u were left out: they came too fast",
			   held_back, peer->uid);
	return true;
}

void audit_started(const struct peer *peer, const char *id, const char *target)
{
	service.sessions_started++;
	if (!has_journal || !may_log(peer))
		return;

	AUTO_FREE char *safe = text_escape(target);
	sd_journal_send("MESSAGE=uid %u counts %s in session %s", peer->uid, safe, id,
			"PRIORITY=%d", LOG_INFO, MESSAGE_STARTED, IDENTIFIER, "PERFMON_UID=%u",
			peer->uid, "PERFMON_PID=%d", peer->pid, "PERFMON_TARGET=%s", safe,
			"PERFMON_SESSION=%s", id, NULL);
}

void audit_refused(const struct peer *peer, const char *what, const struct error *err)
{
	service.refusals++;
	if (!may_log(peer))
		return;

	bool is_quota = err->kind == ERROR_QUOTA_EXCEEDED;
	AUTO_FREE char *safe = text_escape(err->message);
	AUTO_FREE char *line = xasprintf("refused %s of uid %u: %s%s%s", what, peer->uid, safe,
					 is_quota ? ", by " : "", is_quota ? err->subject : "");
	if (has_journal)
		sd_journal_send("MESSAGE=%s", line, "PRIORITY=%d", LOG_NOTICE, MESSAGE_REFUSED,
				IDENTIFIER, "PERFMON_UID=%u", peer->uid, "PERFMON_PID=%d",
				peer->pid, "PERFMON_CAUSE=%s", safe, NULL);
	else
		log_notice("%s", line);
}
