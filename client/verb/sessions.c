/* Sessions that outlive their client: start, watch, pause, resume, stop and sessions. */
#include "client/cli/finish.h"
#include "client/cli/owner.h"
#include "client/cli/request.h"
#include "client/source/daemon/watch.h"
#include "client/view/layout/escape.h"
#include "client/view/text/listing.h"
#include "common/base/alloc.h"
#include "common/base/clock.h"
#include "common/base/log.h"

#define DEFAULT_LEASE_NS (NS_PER_S * 24 * 3600)

struct start_options {
	uint64_t lease_ns;
	bool paused;
};

struct choice_options {
	const char *user;
	bool all;
};

/* A private daemon would end with this client, and holds no session. */
static int connect_to_lasting(const struct invocation *call, struct connection **ret_connection,
			      struct error *err)
{
	return address_connect(&call->shared.address, ADDRESS_NO_PRIVATE, ret_connection, err);
}

static int start_leased(struct connection *connection, struct request *request, uint64_t lease_ns,
			char **ret_id, struct error *err)
{
	struct start_spec *spec = &request->spec;
	uint64_t wanted_ns = lease_ns ?: MAX(DEFAULT_LEASE_NS, spec->duration_ns + NS_PER_S);

	spec->lease_seconds = MIN((wanted_ns - 1) / NS_PER_S + 1, UINT32_MAX);
	int r = session_start(connection, spec, request->pidfd, ret_id, err);
	if (r != -EREMOTEIO || lease_ns || strcmp(err->subject, "MaxLease") != 0 ||
	    err->limit < NS_PER_S)
		return r;

	/* The user named no lease, so the longest that the administrator allows will do. */
	spec->lease_seconds = err->limit / NS_PER_S;
	log_notice("the session ends after %ju s at the latest (MaxLease)",
		   (uintmax_t)spec->lease_seconds);
	return session_start(connection, spec, request->pidfd, ret_id, err);
}

static int start_run(struct invocation *call, struct error *err)
{
	const struct start_options *own = call->own;
	SCOPED(request) struct request request = { .spec.paused = own->paused };
	AUTO(connection) struct connection *connection = NULL;
	AUTO_FREE char *id = NULL;

	int r = request_for_target(&request, call, err);
	request.spec.interval_ns = request.spec.interval_ns ?: NS_PER_S;
	if (r == 0 && request.spec.by_function)
		return usage_error(call, err,
				   "--by function needs a client that stays: use attach");
	if (r == 0)
		r = connect_to_lasting(call, &connection, err);
	if (r == 0)
		r = start_leased(connection, &request, own->lease_ns, &id, err);
	if (r < 0)
		return r;
	escape_terminal(stdout, id);
	putchar('\n');
	return 0;
}

static int find_session(const struct invocation *call, const char **ret_id,
			struct connection **ret_connection, struct error *err)
{
	*ret_id = call->args.n ? call->args.items[0] : getenv("PERFMON_SESSION");
	if (call->args.n > 1)
		return usage_error(call, err, "give one session's id");
	if (*ret_id && **ret_id)
		return connect_to_lasting(call, ret_connection, err);
	error_fill(err, ERROR_LOCAL, "", "no id was given, and $PERFMON_SESSION is not set");
	return error_advise(
		err, -EINVAL,
		"perfmonctl sessions lists the ids, and run --paused sets the variable");
}

static int explain(int r, const char *id, struct error *err)
{
	if (r != -EREMOTEIO || err->kind != ERROR_NOT_FOUND)
		return r;
	error_fill(err, ERROR_NOT_FOUND, id, "you have no running session with the id \"%s\"", id);
	return error_advise(err, r,
			    "perfmonctl sessions lists them, and list those that have ended");
}

static int report_session(struct invocation *call, bool stop, struct error *err)
{
	AUTO(output) struct output *output = NULL;
	AUTO(connection) struct connection *connection = NULL;
	AUTO(result) struct result *result = NULL;
	struct interval_sink sink;
	const char *id = NULL;

	int r = finish_open_live(&call->shared, &output, &sink, err);
	if (r == 0)
		r = find_session(call, &id, &connection, err);
	if (r == 0)
		r = stop ? session_totals(connection, "Stop", id, &result, err)
			 : watch_session(&connection, &call->shared.address, id, &sink, &result,
					 err);
	return r != 0 ? explain(r, id, err) : finish_session(result, output, err);
}

static int watch_run(struct invocation *call, struct error *err)
{
	return report_session(call, false, err);
}

static int pause_or_resume(struct invocation *call, struct error *err)
{
	AUTO(connection) struct connection *connection = NULL;
	const char *id = NULL;

	int r = find_session(call, &id, &connection, err);
	if (r == 0)
		r = connection_call_id(connection, call->verb == &verb_pause ? "Pause" : "Resume",
				       id, NULL, err);
	return explain(r, id, err);
}

/* The caller's sessions, or for root everyone's, unless `owner` narrows them. */
static int fetch_sessions(const struct invocation *call, const uint32_t *owner,
			  struct connection **ret_connection, struct entries *into,
			  struct error *err)
{
	SCOPED(entries) struct entries all = { 0 };

	int r = connect_to_lasting(call, ret_connection, err)
			?: session_list(*ret_connection, &all, err);
	FOREACH(entry, all.items, all.n) {
		if (!owner || entry->owner_uid == *owner) {
			*PUSH(into->items, into->n) = *entry;
			*entry = (struct entry){ 0 };
		}
	}
	return r;
}

/* Totals that are not stored are printed, since this is the last chance to see them. */
static int stop_listed(struct connection *connection, const char *id, struct error *err)
{
	AUTO(result) struct result *result = NULL;
	AUTO(output) struct output *output = NULL;

	int r = session_totals(connection, "Stop", id, &result, err);
	if (r < 0)
		return err->kind == ERROR_NOT_FOUND ? 0 : r; /* it has ended since it was listed */
	log_notice("stopped %s%s", id, result->id ? ", and saved it" : "");
	return result->id ? 0
			  : output_open_format(NULL, stdout, &format_text_table, false, &output, err)
				    ?: output_result(output, result, err);
}

static int stop_run(struct invocation *call, struct error *err)
{
	const struct choice_options *own = call->own;
	AUTO(connection) struct connection *connection = NULL;
	SCOPED(entries) struct entries entries = { 0 };
	uint32_t uid = geteuid();

	if (!own->all && !own->user)
		return report_session(call, true, err);
	if (call->args.n > 0 || call->shared.format || call->shared.output)
		return usage_error(call, err, "--all and --user take no id, format or output file");
	if (call->shared.address.host && !own->user)
		return usage_error(call, err, "with -H, say whose sessions: --user UID");

	int r = own->user ? owner_parse(call, own->user, &uid, err) : 0;
	r = r ?: fetch_sessions(call, &uid, &connection, &entries, err);
	FOREACH(entry, entries.items, entries.n)
		r = r ?: stop_listed(connection, entry->id, err);
	if (r == 0 && entries.n == 0)
		log_notice("no session is running");
	return r;
}

static int sessions_run(struct invocation *call, struct error *err)
{
	const struct choice_options *own = call->own;
	SCOPED(entries) struct entries entries = { 0 };
	AUTO(output) struct output *output = NULL;
	AUTO(connection) struct connection *connection = NULL;
	uint32_t uid = 0;

	int r = output_open_report(call->shared.output, call->shared.format, listing_of_sessions,
				   &output, err);
	if (r == 0 && own->user)
		r = owner_parse(call, own->user, &uid, err);
	r = r ?: fetch_sessions(call, own->user ? &uid : NULL, &connection, &entries, err);
	if (r < 0)
		return r;
	if (entries.n == 0 && output_view(output)->format == &format_text_table)
		log_notice("no session is running");
	return output_report(output, &entries, err);
}

/* clang-format off */
static const struct flag start_flags[] = {
	{ 0, "lease", "TIME", "End it after this long if nobody has stopped it (1d)", flag_duration, offsetof(struct start_options, lease_ns) },
	{ 0, "paused", NULL, "Count nothing until perfmonctl resume", flag_bool, offsetof(struct start_options, paused) },
	{ 0 },
};

static const struct flag stop_flags[] = {
	{ 0, "all", NULL, "Stop all your sessions", flag_bool, offsetof(struct choice_options, all) },
	{ 0, "user", "USER", "Stop all of this user's; for root alone", flag_string, offsetof(struct choice_options, user) },
	{ 0 },
};

static const struct flag sessions_flags[] = {
	{ 0, "user", "USER", "Only this user's; for root alone", flag_string, offsetof(struct choice_options, user) },
	{ 0 },
};
/* clang-format on */

const struct verb verb_start = {
	.name = "start",
	.usage = "TARGET [--lease TIME] [OPTION]...",
	.summary = "Start a session that outlives this command, and print its id",
	.description =
		"TARGET is one of -p, -a, -C, -G and -u. The result is stored under the same id.",
	.examples = "id=$(perfmonctl start -p 1234); ./load-test; perfmonctl stop \"$id\"\n"
		    "perfmonctl start -u postgresql.service -I 10s --lease 12h --tag job=nightly",
	.flags = start_flags,
	.options_size = sizeof(struct start_options),
	.shared = SHARED_SESSION,
	.takes_no_args = true,
	.run = start_run,
};

const struct verb verb_watch = {
	.name = "watch",
	.usage = "[OPTION]... [ID]",
	.summary = "Print a session's intervals, from its start and then live",
	.description =
		"Ctrl-C prints the totals so far, and leaves the session running. If the daemon\n"
		"restarts, it connects again.",
	.examples = "perfmonctl watch \"$id\"\n"
		    "perfmonctl watch -f jsonl \"$id\" | jq .interval.metrics.cpi.value",
	.shared = SHARED_DAEMON | SHARED_OUTPUT,
	.run = watch_run,
};

const struct verb verb_pause = {
	.name = "pause",
	.usage = "[ID]",
	.summary = "Leave what happens from now on out of a session",
	.description = "ID defaults to $PERFMON_SESSION, which run --paused sets.",
	.examples =
		"perfmonctl pause \"$id\"\n"
		"perfmonctl run --paused -- sh -c 'perfmonctl resume; ./work; perfmonctl pause; ./tidy'",
	.shared = SHARED_DAEMON,
	.run = pause_or_resume,
};

const struct verb verb_resume = {
	.name = "resume",
	.usage = "[ID]",
	.summary = "Count again in a paused session",
	.description = "ID defaults to $PERFMON_SESSION, which run --paused sets.",
	.examples = "perfmonctl resume \"$id\"\n"
		    "perfmonctl run --paused -- sh -c './warm-up; perfmonctl resume; ./work'",
	.shared = SHARED_DAEMON,
	.run = pause_or_resume,
};

const struct verb verb_stop = {
	.name = "stop",
	.usage = "[OPTION]... [ID]\n--all | --user USER",
	.summary = "End a session, and print its totals",
	.examples = "perfmonctl stop \"$id\"\n"
		    "perfmonctl stop --json -o result.json \"$id\"",
	.flags = stop_flags,
	.options_size = sizeof(struct choice_options),
	.shared = SHARED_DAEMON | SHARED_OUTPUT,
	.run = stop_run,
};

const struct verb verb_sessions = {
	.name = "sessions",
	.usage = "[OPTION]...",
	.summary = "List your running sessions",
	.description = "Root sees every user's. The formats are table, markdown, csv and json.",
	.examples = "perfmonctl sessions\n"
		    "perfmonctl sessions --user alice --json",
	.flags = sessions_flags,
	.options_size = sizeof(struct choice_options),
	.shared = SHARED_DAEMON | SHARED_OUTPUT,
	.takes_no_args = true,
	.run = sessions_run,
};
