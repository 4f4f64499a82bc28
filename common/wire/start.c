#include "common/wire/start.h"

#include <limits.h>
#include <stdlib.h>

#include "common/base/alloc.h"
#include "common/base/cleanup.h"
#include "common/base/text.h"
#include "common/wire/varlink.h"

/* Far enough from overflow that it can be added to any clock. */
#define LONGEST_NS (INT64_C(1) << 62)

static void encode_formulas(struct json_writer *w, const struct start_spec *spec)
{
	jw_array(w, "formulas");
	FOREACH(formula, spec->formulas, spec->n_formulas) {
		jw_object(w, NULL);
		jw_string(w, "name", formula->name);
		jw_optional_string(w, "formula", formula->formula);
		jw_optional_string(w, "reason", formula->reason);
		jw_optional_string(w, "unit", formula->unit);
		jw_optional_bool(w, "higherIsBetter", formula->higher_is_better);
		jw_end_object(w);
	}
	jw_end_array(w);
}

void start_spec_encode(struct json_writer *w, const struct start_spec *spec)
{
	jw_object(w, "target");
	jw_optional_uint(w, "pid", spec->target.pid);
	jw_optional_bool(w, "pidfd", spec->target.pidfd);
	jw_optional_bool(w, "onExec", spec->target.on_exec);
	jw_optional_bool(w, "eachExec", spec->target.each_exec);
	jw_optional_bool(w, "children", spec->target.children);
	jw_optional_string(w, "cpus", spec->target.cpus);
	jw_optional_string(w, "cgroup", spec->target.cgroup);
	jw_end_object(w);

	if (spec->metrics.n > 0)
		jw_strv(w, "metrics", &spec->metrics);
	if (spec->optional_metrics.n > 0)
		jw_strv(w, "optionalMetrics", &spec->optional_metrics);
	if (spec->n_formulas > 0)
		encode_formulas(w, spec);
	if (spec->by_cpu || spec->by_thread || spec->by_process || spec->by_function) {
		jw_array(w, "by");
		jw_optional_string(w, NULL, spec->by_cpu ? "cpu" : NULL);
		jw_optional_string(w, NULL, spec->by_thread ? "thread" : NULL);
		jw_optional_string(w, NULL, spec->by_process ? "process" : NULL);
		jw_optional_string(w, NULL, spec->by_function ? "function" : NULL);
		jw_end_array(w);
	}
	jw_optional_uint(w, "intervalNs", spec->interval_ns);
	jw_optional_uint(w, "batchSize", spec->batch_size);
	jw_optional_uint(w, "durationNs", spec->duration_ns);
	jw_optional_uint(w, "samplePeriod", spec->sample_period);
	jw_optional_uint(w, "leaseSeconds", spec->lease_seconds);
	jw_optional_bool(w, "sendSamples", spec->send_samples);
	jw_optional_bool(w, "userOnly", spec->user_only);
	jw_optional_bool(w, "paused", spec->paused);
	if (spec->no_save)
		jw_bool(w, "save", false);
	if (spec->tags.n > 0)
		jw_dict(w, "tags", &spec->tags);
}

static uint64_t decode_positive(struct json_reader *r, struct json_object *json, const char *key,
				int64_t max)
{
	int64_t number = jr_int(r, json, key, max, -1);

	if (number == 0)
		jr_fail(r, key, "above 0");
	return MAX(number, 0);
}

static void decode_target(struct json_reader *r, struct json_object *json, struct target_spec *into)
{
	varlink_check_members(r, json, "pid pidfd onExec eachExec children cpus cgroup");
	into->pid = (pid_t)decode_positive(r, json, "pid", INT_MAX);
	into->pidfd = jr_bool(r, json, "pidfd", false);
	into->on_exec = jr_bool(r, json, "onExec", false);
	into->each_exec = jr_bool(r, json, "eachExec", false);
	into->children = jr_bool(r, json, "children", false);
	into->cpus = xstrdup(jr_string(r, json, "cpus"));
	into->cgroup = xstrdup(jr_string(r, json, "cgroup"));

	if ((into->pid > 0) + into->pidfd + !!into->cpus + !!into->cgroup != 1)
		jr_fail(r, "target", "exactly one of pid, pidfd, cpus and cgroup");
	if ((into->cpus || into->cgroup) && (into->on_exec || into->each_exec || into->children))
		jr_fail(r, "target", "a process, for onExec, eachExec or children");
}

static void decode_by(struct json_reader *r, struct json_object *json, struct start_spec *into)
{
	SCOPED(strv) struct strv by = { 0 };

	jr_strv(r, json, "by", &by);
	FOREACH(name, by.items, by.n) {
		if (streq(*name, "cpu"))
			into->by_cpu = true;
		else if (streq(*name, "thread"))
			into->by_thread = true;
		else if (streq(*name, "process"))
			into->by_process = true;
		else if (streq(*name, "function"))
			into->by_function = true;
		else
			jr_fail(r, "by", "cpu, thread, process or function");
	}
	bool is_sampled = into->by_process || into->by_function;
	if (is_sampled && (into->by_cpu || into->by_thread))
		jr_fail(r, "by", "cpu and thread, or process and function, but not a mix of those");
	if ((into->by_thread || is_sampled) && (into->target.cpus || into->target.cgroup))
		jr_fail(r, "by",
			"cpu when the target is not a process: its counters cannot tell threads apart");
}

static void decode_formulas(struct json_reader *r, struct json_object *parameters,
			    struct start_spec *into)
{
	struct json_object *array = jr_array(r, parameters, "formulas");

	if (jr_length(array) > JSON_MAX_KEYS)
		jr_fail(r, "formulas", "at most 1024");
	for (size_t i = 0; i < jr_length(array) && !r->failed; i++) {
		struct json_object *json = jr_element(r, array, i, "formulas");
		struct formula_spec *formula = PUSH(into->formulas, into->n_formulas);

		varlink_check_members(r, json, "name formula unit reason higherIsBetter");
		jr_require(r, json, "name");
		formula->reason = xstrdup(jr_string(r, json, "reason"));
		if (!formula->reason)
			jr_require(r, json, "formula");
		formula->name = xstrdup(jr_string(r, json, "name"));
		formula->formula = xstrdup(jr_string(r, json, "formula"));
		formula->unit = xstrdup(jr_string(r, json, "unit"));
		formula->higher_is_better = jr_bool(r, json, "higherIsBetter", false);
	}
}

void start_spec_decode(struct json_reader *r, struct json_object *parameters,
		       struct start_spec *into)
{
	decode_target(r, jr_object(r, parameters, "target"), &into->target);
	decode_by(r, parameters, into);
	decode_formulas(r, parameters, into);
	jr_strv(r, parameters, "metrics", &into->metrics);
	jr_strv(r, parameters, "optionalMetrics", &into->optional_metrics);
	into->interval_ns = decode_positive(r, parameters, "intervalNs", LONGEST_NS);
	into->batch_size = decode_positive(r, parameters, "batchSize", INT_MAX);
	into->duration_ns = decode_positive(r, parameters, "durationNs", LONGEST_NS);
	into->sample_period = decode_positive(r, parameters, "samplePeriod", LONGEST_NS);
	into->lease_seconds = jr_int(r, parameters, "leaseSeconds", UINT32_MAX, 0);
	into->send_samples = jr_bool(r, parameters, "sendSamples", false);
	into->user_only = jr_bool(r, parameters, "userOnly", false);
	into->paused = jr_bool(r, parameters, "paused", false);
	into->no_save = !jr_bool(r, parameters, "save", true);
	jr_dict(r, parameters, "tags", &into->tags);

	if (into->send_samples && !(into->sample_period && into->interval_ns))
		jr_fail(r, "sendSamples", "given together with samplePeriod and intervalNs");
}

void start_spec_add_formula(struct start_spec *spec, const struct formula_spec *formula)
{
	*PUSH(spec->formulas, spec->n_formulas) =
		(struct formula_spec){ xstrdup(formula->name), xstrdup(formula->formula),
				       xstrdup(formula->unit), xstrdup(formula->reason),
				       formula->higher_is_better };
}

void start_spec_clear(struct start_spec *spec)
{
	FOREACH(formula, spec->formulas, spec->n_formulas) {
		free(formula->name);
		free(formula->formula);
		free(formula->unit);
		free(formula->reason);
	}
	free(spec->formulas);
	free(spec->target.cpus);
	free(spec->target.cgroup);
	strv_clear(&spec->metrics);
	strv_clear(&spec->optional_metrics);
	dict_clear(&spec->tags);
	*spec = (struct start_spec){ 0 };
}
