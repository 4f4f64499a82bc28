#include "client/source/daemon/meter.h"

int meter_start(struct meter *meter, struct connection *connection, const struct start_spec *spec,
		int pidfd, struct error *err)
{
	struct start_spec unsaved = *spec;

	unsaved.no_save = true;
	return session_start(connection, &unsaved, pidfd, &meter->id, err);
}

int meter_read(struct meter *meter, struct connection *connection, struct error *err)
{
	struct result *result;

	int r = session_totals(connection, "Read", meter->id, &result, err);
	if (r < 0)
		return r;
	result_free(meter->previous);
	meter->previous = meter->latest;
	meter->latest = result;
	return 0;
}

int meter_stop(struct meter *meter, struct connection *connection, struct error *err)
{
	struct error failure;
	int r = meter->id ? connection_call_id(connection, "Stop", meter->id, NULL, &failure) : 0;

	meter_clear(meter);
	if (r == 0 || r == -EREMOTEIO)
		return 0;
	*err = failure;
	return r;
}

void meter_clear(struct meter *meter)
{
	free(meter->id);
	result_free(meter->latest);
	result_free(meter->previous);
	*meter = (struct meter){ 0 };
}

int meter_check_cgroup(const char *cgroup, struct error *err)
{
	if (!cgroup || cgroup[strspn(cgroup, "/.")])
		return 0;
	error_fill(err, ERROR_LOCAL, "", "the root cgroup also holds the time that CPUs are idle");
	return error_advise(err, -EINVAL, "use -a for the whole machine");
}

const struct run *meter_run(const struct result *read)
{
	return read ? session_run(read) : NULL;
}

const struct part *meter_same_part(const struct run *run, const struct part *like, size_t hint)
{
	for (size_t i = 0; run && i < run->parts.n; i++) {
		const struct part *part = &run->parts.items[(hint + i) % run->parts.n];

		if (part->cpu == like->cpu && part->thread == like->thread)
			return part;
	}
	return NULL;
}
