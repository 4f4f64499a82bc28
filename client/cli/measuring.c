#include "client/cli/measuring.h"

#include "client/cli/finish.h"
#include "client/source/command/turn.h"
#include "common/base/log.h"

int measuring_begin(struct measuring *measuring, struct error *err)
{
	return launcher_new(&measuring->trial.measure.launcher, err);
}

int measuring_connect(struct measuring *measuring, const struct invocation *call,
		      const struct measuring_options *options, struct error *err)
{
	const struct address *address = &call->shared.address;
	const struct start_spec *spec = &measuring->request.spec;
	struct measure *measure = &measuring->trial.measure;

	measure->spec = spec;
	measure->pidfd = measuring->request.pidfd;
	int r = trial_check(&measuring->trial, err);
	if (r == 0 && options->exclusive)
		r = turn_take(address, &measuring->turn, &measuring->warnings, err);
	if (r == 0 && !(trial_only_simulates(spec) && call->shared.no_save))
		r = address_connect(address,
				    ADDRESS_OPTIONAL | (spec->paused ? ADDRESS_REACHABLE : 0),
				    &measure->connection, err);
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
