/* perfmon-exporter: what `perfmonctl export` executes. */
#include <signal.h>
#include <sys/stat.h>

#include "client/cli/invocation.h"
#include "client/cli/request.h"
#include "client/exporter/exposition.h"
#include "client/exporter/http.h"
#include "client/verb/export.h"
#include "client/view/layout/output.h"
#include "common/base/alloc.h"
#include "common/base/clock.h"
#include "common/base/log.h"
#include "common/base/text.h"
#include "common/model/metric.h"

#define MEND_INTERVAL_NS (2 * NS_PER_S)
#define TEXTFILE_INTERVAL_NS (15 * NS_PER_S)

struct exporter {
	struct collector collector;
	const char *textfile;
	bool textfile_written, textfile_fails;
	struct event_base *base;
	struct http *http;
	struct event **events;
	size_t n_events;
};

static void exporter_clear(struct exporter *exporter)
{
	/* node_exporter would go on serving the last counts as if they were fresh. */
	if (exporter->textfile_written)
		unlink(exporter->textfile);
	http_free(exporter->http);
	FOREACH(event, exporter->events, exporter->n_events)
		event_free(*event);
	free(exporter->events);
	if (exporter->base)
		event_base_free(exporter->base);
	collector_clear(&exporter->collector);
}

static void make_page(void *context, struct buffer *out)
{
	struct exporter *exporter = context;

	collector_read(&exporter->collector);
	exposition_write(out, &exporter->collector);
}

static int write_textfile(struct exporter *exporter, struct error *err)
{
	AUTO(output) struct output *output = NULL;
	SCOPED(buffer) struct buffer page = { 0 };

	int r = output_open(exporter->textfile, stdout, OUTPUT_REPLACE, &output, err);
	if (r < 0)
		return r;
	make_page(exporter, &page);
	fwrite(page.data, 1, page.size, output_view(output)->out);
	return output_commit(output, err);
}

static void on_textfile_due(evutil_socket_t unused, short what, void *context)
{
	struct exporter *exporter = context;
	struct error err;
	bool fails = write_textfile(exporter, &err) < 0;

	if (fails && !exporter->textfile_fails)
		log_warning("%s (will keep trying)", err.message);
	exporter->textfile_fails = fails;
}

/* Read first: that is how a lost daemon or a restarted unit is noticed between two scrapes. */
static void on_mend_due(evutil_socket_t unused, short what, void *context)
{
	struct exporter *exporter = context;

	collector_read(&exporter->collector);
	collector_mend(&exporter->collector, NULL);
}

static void on_signal(evutil_socket_t number, short what, void *context)
{
	const struct exporter *exporter = context;

	event_base_loopbreak(exporter->base);
}

/* Call back on a signal, or else at an interval. */
static void add_event(struct exporter *exporter, int signal_number, uint64_t interval_ns,
		      event_callback_fn callback)
{
	const struct timeval interval = { (time_t)(interval_ns / NS_PER_S),
					  (suseconds_t)(interval_ns % NS_PER_S / NS_PER_US) };
	struct event *event = event_new(exporter->base, signal_number ?: -1,
					(short)(EV_PERSIST | (signal_number ? EV_SIGNAL : 0)),
					callback, exporter);

	if (!event || event_add(event, signal_number ? NULL : &interval) < 0)
		abort();
	*PUSH(exporter->events, exporter->n_events) = event;
}

static int check_options(const struct invocation *call, struct error *err)
{
	const struct export_options *options = call->own;

	if (options->all_cpus && options->cpus)
		return usage_error(call, err, "give -a or -C, not both");
	if (options->interval_ns && !options->textfile)
		return usage_error(call, err,
				   "-I needs --textfile: each scrape reads the counters");
	if (options->interval_ns && options->interval_ns < NS_PER_MS)
		return usage_error(call, err, "-I: the shortest interval is 1ms");
	FOREACH(by, call->shared.by.items, call->shared.by.n)
		if (!streq(*by, "cpu"))
			return usage_error(call, err, "--by: export splits by cpu alone");
	FOREACH(name, call->shared.metrics.items, call->shared.metrics.n) {
		const struct metric *metric = metric_find(*name);

		if (!metric || metric->value_kind == VALUE_FORMULA)
			continue;
		error_fill(err, ERROR_LOCAL, "",
			   "cannot export %s: it is neither an event nor a formula", *name);
		return error_advise(err, -EINVAL, "perfmonctl events lists the events");
	}
	return 0;
}

/* Read -C or -G as the other verbs do. */
static int add_target(struct collector *collector, const struct shared_options *flags,
		      struct error *err)
{
	const struct invocation call = { .verb = &verb_export, .shared = *flags };
	SCOPED(request) struct request request = { 0 };
	const struct target_spec *target = &request.spec.target;

	int r = request_for_target(&request, &call, err);
	if (r == 0)
		collector_add(collector, target->cpus ? SUBJECT_CPUS : SUBJECT_CGROUP,
			      target->cpus ?: target->cgroup);
	return r;
}

static int add_targets(struct collector *collector, const struct export_options *options,
		       struct error *err)
{
	int r = 0;

	if (options->cpus)
		r = add_target(collector, &(struct shared_options){ .cpus = options->cpus }, err);
	else if (options->all_cpus || options->cgroups.n + options->units.n == 0)
		collector_add(collector, SUBJECT_CPUS, "all");
	FOREACH(path, options->cgroups.items, options->cgroups.n)
		if (r == 0)
			r = add_target(collector, &(struct shared_options){ .cgroup = *path }, err);
	FOREACH(unit, options->units.items, options->units.n)
		collector_add(collector, SUBJECT_UNIT, *unit);
	return r;
}

static int start_textfile(struct exporter *exporter, uint64_t interval_ns, struct error *err)
{
	struct stat status;

	int r = write_textfile(exporter, err);
	if (r < 0)
		return r;
	/* Only a file of our own making is removed at the end: no device, pipe or link. */
	exporter->textfile_written = !streq(exporter->textfile, "-") &&
				     lstat(exporter->textfile, &status) == 0 &&
				     S_ISREG(status.st_mode);
	add_event(exporter, 0, interval_ns, on_textfile_due);
	return 0;
}

static int export_run(struct invocation *call, struct error *err)
{
	const struct export_options *options = call->own;
	SCOPED(request) struct request wanted = { 0 };
	SCOPED(exporter)
	struct exporter exporter = {
		.collector = { .address = &call->shared.address,
			       .wanted = &wanted.spec,
			       .user_only = call->shared.user_only,
			       .by_cpu = call->shared.by.n > 0 },
		.textfile = options->textfile,
		.base = event_base_new(),
	};

	if (!exporter.base)
		return error_errno(err, "cannot make an event loop");
	int r = check_options(call, err) ?: request_from_flags(&wanted, call, err);
	if (r < 0)
		return r;

	signal(SIGPIPE, SIG_IGN);
	add_event(&exporter, SIGINT, 0, on_signal);
	add_event(&exporter, SIGTERM, 0, on_signal);
	add_event(&exporter, SIGHUP, 0, on_signal);
	add_event(&exporter, 0, MEND_INTERVAL_NS, on_mend_due);
	r = add_targets(&exporter.collector, options, err);
	if (r == 0)
		r = collector_mend(&exporter.collector, err);
	if (r == 0 && (options->listen || !options->textfile))
		r = http_listen(exporter.base, options->listen ?: EXPORT_DEFAULT_LISTEN, make_page,
				&exporter, &exporter.http, err);
	if (r == 0 && options->textfile)
		r = start_textfile(&exporter, options->interval_ns ?: TEXTFILE_INTERVAL_NS, err);
	if (r == 0 && event_base_dispatch(exporter.base) < 0)
		r = error_errno(err, "the event loop failed");
	return r;
}

int main(int argc, char **argv)
{
	return invocation_main(&verb_export, export_run, argv + (argc > 0));
}
