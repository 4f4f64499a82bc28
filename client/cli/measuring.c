#include "client/cli/measuring.h"

#include "client/cli/finish.h"
#include "client/source/command/turn.h"
#include "client/source/daemon/describe.h"
#include "client/source/tables/split.h"
#include "common/base/alloc.h"
#include "common/base/log.h"
#include "common/base/text.h"

int measuring_begin(struct measuring *measuring, struct error *err)
{
	return launcher_new(&measuring->trial.measure.launcher, err);
}

/* How many events a group may have on every kind of core. If the daemon cannot say, one. */
static unsigned fewest_counters(const struct description *description)
{
	unsigned fewest = 0;

	FOREACH(pmu, description->pmus, description->n_pmus)
		if (pmu->is_core && pmu->counters > 0)
			fewest = MIN(fewest ?: pmu->counters, pmu->counters);
	return fewest ?: 1;
}

/* Move every second event or formula to a new pass. Returns whether there was one to move. */
static bool halve_pass(struct measuring *measuring, size_t index)
{
	SCOPED(strv) struct strv all = measuring->passes[index];
	struct strv halves[2] = { 0 };
	size_t n_movable = 0;

	FOREACH(item, all.items, all.n) {
		bool stays = assignment_is_clients(*item) || streq(*item, "wall-clock");

		strv_add(&halves[stays ? 0 : n_movable++ % 2], *item);
	}
	measuring->passes[index] = halves[0];
	if (halves[1].n == 0)
		return false;
	measuring->passes =
		xreallocarray(measuring->passes, measuring->n_passes + 1, sizeof(struct strv));
	measuring->passes[measuring->n_passes++] = halves[1];
	return true;
}

/* Leave the request those metrics that fit the counters together, and give the rest to passes. */
static int plan_passes(struct measuring *measuring, struct error *err)
{
	struct start_spec *spec = &measuring->request.spec;
	struct trial *trial = &measuring->trial;
	SCOPED(description) struct description description = { 0 };
	SCOPED(assignment) struct assignment asked = { 0 };

	int r = description_fetch(trial->measure.connection, &description, err);
	if (r < 0)
		return r;
	assignment_make(&asked, spec);
	strv_extend(&measuring->order, &asked.names);
	measuring->n_passes =
		split_metrics(spec, fewest_counters(&description), &measuring->passes);

	/* Some events can use only some of the counters, which nothing but a try reveals. */
	for (size_t i = 0; i < measuring->n_passes;) {
		r = trial_rehearse(trial, &measuring->passes[i], err);
		if (r < 0)
			return r;
		if (r == 0 || !halve_pass(measuring, i))
			i++;
	}
	strv_clear(&spec->metrics);
	strv_extend(&spec->metrics, &measuring->passes[0]);
	trial->passes = measuring->passes + 1;
	trial->n_passes = measuring->n_passes - 1;
	trial->order = &measuring->order;
	return 0;
}

int measuring_connect(struct measuring *measuring, const struct invocation *call,
		      const struct measuring_options *options, struct error *err)
{
	const struct address *address = &call->shared.address;
	const struct start_spec *spec = &measuring->request.spec;
	struct measure *measure = &measuring->trial.measure;

	measure->spec = spec;
	measure->pidfd = measuring->request.pidfd;
	if (options->no_multiplex && (spec->interval_ns || call->shared.by.n > 0))
		return usage_error(
			call, err,
			"--no-multiplex joins the totals of several runs, so it takes no -I and no --by");

	int r = trial_check(&measuring->trial, err);
	if (r == 0 && options->exclusive)
		r = turn_take(address, &measuring->turn, &measuring->warnings, err);
	if (r == 0 && !(trial_only_simulates(spec) && call->shared.no_save))
		r = address_connect(address,
				    ADDRESS_OPTIONAL | (spec->paused ? ADDRESS_REACHABLE : 0),
				    &measure->connection, err);
	if (r == 0 && options->no_multiplex && measure->connection)
		r = plan_passes(measuring, err);
	return r;
}

void measuring_save(struct measuring *measuring, const struct invocation *call,
		    struct result *result)
{
	const struct measure *measure = &measuring->trial.measure;

	launcher_dismiss(measure->launcher);
	turn_check(measuring->turn, &measuring->warnings);
	connection_free(STEAL(measuring->turn));
	strv_extend(&result->warnings, &measuring->warnings);
	trial_complete_result(&measuring->trial, result);
	if (!measure->connection && !call->shared.no_save)
		log_notice("with no daemon the result is not stored; --json -o FILE keeps it");
	finish_save(measure->lost_daemon ? NULL : measure->connection, &call->shared, result);
}

void measuring_clear(struct measuring *measuring)
{
	trial_clear(&measuring->trial);
	connection_free(measuring->turn);
	connection_free(measuring->trial.measure.connection);
	launcher_free(measuring->trial.measure.launcher);
	request_clear(&measuring->request);
	FOREACH(pass, measuring->passes, measuring->n_passes)
		strv_clear(pass);
	free(measuring->passes);
	strv_clear(&measuring->order);
	strv_clear(&measuring->warnings);
}
