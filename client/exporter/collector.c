#include "client/exporter/collector.h"

#include <poll.h>

#include "client/source/daemon/unit.h"
#include "common/base/alloc.h"
#include "common/base/clock.h"
#include "common/base/log.h"
#include "common/base/text.h"
#include "common/model/metric.h"

/* Well below the 10 s that Prometheus gives a scrape. */
#define PATIENCE_SECONDS 6
#define GLANCE_MS 100
#define DEFAULT_EVENTS "cycles,instructions,page-faults,context-switches,cpu-migrations"

static const char *const kind_names[] = {
	[SUBJECT_CPUS] = "CPUs",
	[SUBJECT_CGROUP] = "cgroup",
	[SUBJECT_UNIT] = "unit",
};

void collector_add(struct collector *collector, enum subject_kind kind, const char *name)
{
	FOREACH(subject, collector->subjects, collector->n_subjects)
		if (subject->kind == kind && streq(subject->name, name))
			return;
	*PUSH(collector->subjects, collector->n_subjects) = (struct subject){
		.kind = kind,
		.name = xstrdup(name),
		.cgroup = kind == SUBJECT_CGROUP ? xstrdup(name) : NULL,
	};
}

/* The same trouble comes up at every attempt, and is logged at the first. */
static void complain(char **last, const struct error *err)
{
	if (*last && streq(*last, err->message))
		return;
	string_set(last, err->message);
	log_warning("%s%s%s (will keep trying)", err->message, err->remedy[0] ? "; " : "",
		    err->remedy);
}

static void end_session(struct subject *subject)
{
	odometer_end_session(&subject->odometer);
	window_clear(&subject->window);
}

static void disconnect(struct collector *collector, const struct error *why)
{
	complain(&collector->complaint, why);
	connection_free(STEAL(collector->connection));
	collector->awaits_description = false;
	description_clear(&collector->daemon);
	FOREACH(subject, collector->subjects, collector->n_subjects) {
		meter_clear(&subject->meter);
		end_session(subject);
	}
}

static void choose_events(const struct collector *collector, const struct subject *subject,
			  struct start_spec *spec)
{
	const struct strv *named = &collector->wanted->metrics;

	strv_extend(&spec->metrics, named);
	/* On a whole CPU the clock also runs while it idles, and tells nothing. */
	if (named->n == 0 && subject->kind != SUBJECT_CPUS)
		strv_add(&spec->optional_metrics, "cpu-clock");
	if (named->n == 0)
		metric_split_list(DEFAULT_EVENTS, &spec->optional_metrics);
	/* Not exported, but it keeps the two in one group and shows whether they are trusted. */
	if (named->n == 0 || (strv_contains(named, "cycles") &&
			      strv_contains(named, "instructions") && !strv_contains(named, "cpi")))
		strv_add(&spec->optional_metrics, "cpi");
}

static int start_subject(struct collector *collector, struct subject *subject, struct error *err)
{
	/* Each CPU's counter is scaled by its own times, so the parts are always wanted. */
	SCOPED(start_spec)
	struct start_spec spec = { .by_cpu = true, .user_only = collector->user_only };

	if (subject->kind == SUBJECT_UNIT) {
		AUTO_FREE char *cgroup = NULL;

		int r = unit_cgroup(subject->name, NULL, &cgroup, err);
		if (r < 0)
			return r;
		string_set(&subject->cgroup, cgroup);
	}
	spec.target.cpus = subject->kind == SUBJECT_CPUS ? xstrdup(subject->name) : NULL;
	spec.target.cgroup = xstrdup(subject->cgroup);
	choose_events(collector, subject, &spec);
	int r = meter_check_cgroup(subject->cgroup, err);
	struct start_spec with_formulas = spec;
	with_formulas.formulas = collector->wanted->formulas;
	with_formulas.n_formulas = collector->wanted->n_formulas;
	if (r == 0)
		r = meter_start(&subject->meter, collector->connection, &with_formulas, -1, err);
	if (r < 0)
		return r;

	subject->sessions++;
	subject->started_ns = clock_monotonic_ns();
	if (subject->complaint)
		log_notice("now counting %s %s", kind_names[subject->kind], subject->name);
	string_set(&subject->complaint, NULL);
	return 0;
}

static bool is_lasting(const struct subject *subject, enum error_kind kind)
{
	if (kind == ERROR_NO_SUCH_TARGET)
		return subject->kind == SUBJECT_CPUS;
	return kind != ERROR_QUOTA_EXCEEDED && kind != ERROR_COUNTING_FAILED;
}

/*
 * A daemon that hangs still takes connections. So once it has failed us, its answer is not waited
 * for, which would hold up scrapes, but looked for at each later attempt.
 */
static bool connect_if_need_be(struct collector *collector)
{
	struct error err;
	int r = 0;

	if (!collector->connection) {
		r = address_connect(collector->address, ADDRESS_NO_PRIVATE, &collector->connection,
				    &err)
			    ?: description_ask(collector->connection, &err);
		collector->awaits_description = true;
	}
	if (r == 0 && !collector->awaits_description)
		return true;
	if (r == 0) {
		struct pollfd answer = { .fd = connection_fd(collector->connection),
					 .events = POLLIN };

		if (collector->complaint && poll(&answer, 1, GLANCE_MS) <= 0)
			return false;
		connection_limit_wait(collector->connection, PATIENCE_SECONDS);
		r = description_receive(collector->connection, &collector->daemon, &err);
	}
	if (r < 0) {
		disconnect(collector, &err);
		return false;
	}
	collector->awaits_description = false;
	if (collector->complaint)
		log_notice("connected to the daemon");
	string_set(&collector->complaint, NULL);
	return true;
}

int collector_mend(struct collector *collector, struct error *err)
{
	if (!connect_if_need_be(collector))
		return 0;

	FOREACH(subject, collector->subjects, collector->n_subjects) {
		struct error failure;

		int r = subject->meter.id ? 0 : start_subject(collector, subject, &failure);
		if (r == -ECONNRESET) {
			disconnect(collector, &failure);
			break;
		}
		if (r < 0 && err && is_lasting(subject, failure.kind)) {
			*err = failure;
			return r;
		}
		if (r < 0)
			complain(&subject->complaint, &failure);
	}
	return 0;
}

/* Only a lost connection is an error. */
static int read_subject(struct collector *collector, struct subject *subject, struct error *err)
{
	int r = meter_read(&subject->meter, collector->connection, err);
	if (r < 0 && r != -EREMOTEIO)
		return r;
	if (r == 0) {
		const struct run *run = meter_run(subject->meter.latest);

		odometer_update(&subject->odometer, run);
		if (collector->wanted->metrics.n > 0)
			window_update(&subject->window, run,
				      clock_monotonic_ns() - subject->started_ns);
		if (run->end == END_RUNNING)
			return 0;
	}

	error_fill(err, ERROR_LOCAL, "", "the session on %s %s has ended",
		   kind_names[subject->kind], subject->name);
	complain(&subject->complaint, err);
	end_session(subject);
	return meter_stop(&subject->meter, collector->connection, err);
}

void collector_read(struct collector *collector)
{
	struct error err;

	if (!collector->connection || collector->awaits_description)
		return;
	description_clear(&collector->daemon);
	int r = description_fetch(collector->connection, &collector->daemon, &err);
	FOREACH(subject, collector->subjects, collector->n_subjects)
		if (r == 0 && subject->meter.id)
			r = read_subject(collector, subject, &err);
	if (r < 0)
		disconnect(collector, &err);
}

void collector_clear(struct collector *collector)
{
	FOREACH(subject, collector->subjects, collector->n_subjects) {
		meter_clear(&subject->meter);
		odometer_clear(&subject->odometer);
		window_clear(&subject->window);
		free(subject->name);
		free(subject->cgroup);
		free(subject->complaint);
	}
	free(collector->subjects);
	connection_free(collector->connection);
	description_clear(&collector->daemon);
	free(collector->complaint);
}
