#include "client/source/doctor/doctor.h"

#include <sys/syscall.h>

#include "client/source/daemon/describe.h"
#include "client/source/daemon/meter.h"
#include "client/source/daemon/stored.h"
#include "common/base/unix.h"
#include "common/wire/encode.h"

#define PATIENCE_SECONDS 20
#define ENABLE_SERVICE "ask an administrator to run systemctl enable --now perfmond.socket"

static void add_failure(struct findings *findings, const char *check, const struct error *err)
{
	findings_add(findings, check, SEVERITY_PROBLEM, "%s", err->message);
	findings_advise(findings, "%s",
			err->remedy[0] ? err->remedy : "see journalctl -u perfmond");
}

static void check_service(const struct description *daemon, struct findings *findings)
{
	if (daemon->host->is_private) {
		findings_add(findings, "daemon", SEVERITY_WARNING,
			     "none at " DEFAULT_SOCKET
			     ", so you get a private one with your own privileges");
		findings_advise(findings, ENABLE_SERVICE);
	} else {
		findings_add(findings, "daemon", SEVERITY_OK, "perfmond answers on %s (Linux %s)",
			     daemon->host->name, daemon->host->kernel);
	}
}

/* `failure` is that of a first use of the store, or NULL. */
static void check_store(const struct description *daemon, const struct error *failure,
			struct findings *findings)
{
	if (failure || description_number(&daemon->health, "storeOk", 0) == 0) {
		findings_add(findings, "store", SEVERITY_PROBLEM, "results cannot be saved%s%s",
			     failure ? ": " : "", failure ? failure->message : "");
		findings_advise(findings, "see the daemon's log (journalctl -u perfmond), and "
					  "whether its disk is full");
	} else if (description_number(&daemon->health, "storeReplaced", 0) > 0) {
		findings_add(findings, "store", SEVERITY_WARNING,
			     "the store was deleted or replaced while the daemon ran, and the "
			     "results from before are not in it");
		findings_advise(findings, "find what removed the daemon's state directory; "
					  "journalctl -u perfmond says when it was noticed");
	} else if (description_number(&daemon->health, "storeSetAside", 0) > 0) {
		findings_add(findings, "store", SEVERITY_WARNING,
			     "the store was damaged, and what could be read was kept");
		findings_advise(findings, "perfmonctl list says more, and the daemon's log "
					  "(journalctl -u perfmond) names the damaged file");
	} else {
		findings_add(findings, "store", SEVERITY_OK, "results can be saved");
	}
}

/* Whether a filter keeps the daemon from counting, which makes the other permissions moot. */
static bool check_seccomp(const struct description *daemon, struct findings *findings)
{
	if (description_number(&daemon->health, "seccomp", 0) == 0)
		return false;
	findings_add(findings, "seccomp", SEVERITY_PROBLEM,
		     "a seccomp filter, such as Docker's default, denies perf_event_open; only "
		     "wall-clock, user-time, system-time, maxrss and simulated-instructions work");
	findings_advise(findings, "start the container with --cap-add PERFMON, or with a seccomp "
				  "profile that allows perf_event_open");
	findings_add(findings, "pmu", SEVERITY_UNKNOWN, "it takes perf_event_open to try the PMU");
	return true;
}

static void check_permissions(const struct description *daemon, struct findings *findings)
{
	if (description_number(&daemon->health, "kernelMode", 0) > 0) {
		findings_add(findings, "kernel-mode", SEVERITY_OK, "counts include kernel mode");
	} else {
		findings_add(findings, "kernel-mode", SEVERITY_WARNING,
			     "this daemon cannot count kernel mode (perf_event_paranoid is %.0f)",
			     description_number(&daemon->health, "paranoid", 2));
		findings_advise(findings, "pass --user-only, or " ENABLE_SERVICE);
	}

	if (strv_contains(&daemon->allowed_targets, "cpus")) {
		findings_add(findings, "system-wide", SEVERITY_OK,
			     "you may count CPUs, cgroups and units");
		return;
	}
	findings_add(findings, "system-wide", SEVERITY_WARNING,
		     "you may not count CPUs, cgroups or units");
	if (daemon->host->is_private)
		findings_advise(findings, ENABLE_SERVICE);
	else if (daemon->system_wide_group)
		findings_advise(
			findings,
			"ask an administrator to add you to the group \"%s\", then log in again",
			daemon->system_wide_group);
	else
		findings_advise(findings,
				"ask an administrator to set SystemWideGroup= in perfmond.conf");
}

/* Count this very process over the loop. The meter has the totals. */
static int count_loop(struct connection *connection, struct meter *meter, struct loop_trial *trial,
		      struct error *err)
{
	SCOPED(start_spec) struct start_spec spec = { .target.pidfd = true, .user_only = true };
	AUTO_CLOSE int pidfd = (int)syscall(SYS_pidfd_open, getpid(), 0);

	if (pidfd < 0)
		return error_errno(err, "cannot open a pidfd");
	strv_add(&spec.metrics, "task-clock");
	strv_add(&spec.optional_metrics, "cycles");
	strv_add(&spec.optional_metrics, "instructions");
	int r = meter_start(meter, connection, &spec, pidfd, err);
	if (r < 0)
		return r;
	trial->true_instructions = doctor_known_loop();
	return meter_read(meter, connection, err);
}

static void write_numbers(struct json_writer *w, const char *key, const struct metrics *numbers)
{
	jw_object(w, key);
	FOREACH(value, numbers->values, numbers->n)
		jw_double(w, value->name, value->number);
	jw_end_object(w);
}

static void write_description(struct json_writer *w, const struct description *daemon)
{
	encode_host(w, "host", daemon->host);
	jw_array(w, "pmus");
	FOREACH(pmu, daemon->pmus, daemon->n_pmus) {
		jw_object(w, NULL);
		jw_string(w, "name", pmu->name);
		jw_bool(w, "core", pmu->is_core);
		jw_optional_string(w, "cpus", pmu->cpus);
		jw_optional_string(w, "cpuId", pmu->cpu_id);
		jw_optional_string(w, "topdown", pmu->topdown);
		jw_optional_uint(w, "counters", pmu->counters);
		jw_end_object(w);
	}
	jw_end_array(w);
	write_numbers(w, "constants", &daemon->constants);
	write_numbers(w, "health", &daemon->health);
}

static void check_counting(struct connection *connection, struct findings *findings,
			   struct json_writer *machine)
{
	SCOPED(meter) struct meter meter = { 0 };
	struct loop_trial trial = { 0 };
	struct error err;

	if (count_loop(connection, &meter, &trial, &err) < 0) {
		add_failure(findings, "processes", &err);
		return;
	}

	const struct metrics *totals = &meter_run(meter.latest)->metrics;
	const struct value *clock = metrics_find(totals, "task-clock");

	jw_object(machine, "loop");
	jw_optional_uint(machine, "trueInstructions", trial.true_instructions);
	encode_metrics(machine, "metrics", totals);
	jw_end_object(machine);
	if (!value_is_known(clock) || clock->number <= 0) {
		error_fill(&err, ERROR_LOCAL, "", "a busy loop was counted as taking no time");
		add_failure(findings, "processes", &err);
		return;
	}
	findings_add(findings, "processes", SEVERITY_OK, "you may count %s",
		     geteuid() == 0 ? "every process" : "your own processes");

	trial.busy_seconds = clock->number;
	trial.instructions = metrics_find(totals, "instructions");
	trial.cycles = metrics_find(totals, "cycles");
	findings_judge_pmu(findings, &trial);
}

void doctor_check_daemon(const struct address *address, struct findings *findings)
{
	AUTO(connection) struct connection *connection = NULL;
	SCOPED(description) struct description daemon = { 0 };
	SCOPED(entries) struct entries newest = { 0 };
	struct error err, store_error;
	int listed = 0;

	int r = address_connect(address, 0, &connection, &err);
	if (r == 0) {
		connection_limit_wait(connection, PATIENCE_SECONDS);
		/* The daemon notices that its store is gone only when it uses it. */
		r = listed = stored_list(connection, &(struct stored_query){ .limit = 1 }, &newest,
					 &err);
		store_error = err;
	}
	if (r == 0 || listed == -EREMOTEIO)
		r = description_fetch(connection, &daemon, &err);
	if (r != 0) {
		add_failure(findings, "daemon", &err);
		findings_add(findings, "pmu", SEVERITY_UNKNOWN, "it takes a daemon to try the PMU");
		return;
	}

	struct buffer text = { 0 };
	struct json_writer machine = { .out = &text };
	jw_object(&machine, NULL);
	write_description(&machine, &daemon);
	check_service(&daemon, findings);
	check_store(&daemon, listed < 0 ? &store_error : NULL, findings);
	if (!check_seccomp(&daemon, findings)) {
		check_permissions(&daemon, findings);
		check_counting(connection, findings, &machine);
	}
	jw_end_object(&machine);
	findings->machine = buffer_steal(&text);
}
