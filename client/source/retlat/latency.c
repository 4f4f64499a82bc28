#include "client/source/retlat/latency.h"

#include "client/analysis/distribution.h"
#include "common/base/alloc.h"
#include "common/base/file.h"

#define CPUINFO_HEAD 1024 /* the first CPU's vendor, family and model lie within this */
#define EXTENDED_UMASK_SHIFT 40

/* The names of sampled events, by what is wrong with them. */
struct faults {
	struct strv unsampled, flat, foreign;
	bool any_latency;
};

int latency_detect_model(const struct retlat_model **ret_model, struct error *err)
{
	AUTO_FCLOSE FILE *file = fopen("/proc/cpuinfo", "re");
	char head[CPUINFO_HEAD];

	if (!file)
		return error_errno(err, "cannot read /proc/cpuinfo");
	head[fread(head, 1, sizeof(head) - 1, file)] = '\0';
	return retlat_model_from_cpuinfo(head, ret_model, err);
}

bool latency_kernel_can_encode(const struct retlat_event *event, const char *pmu)
{
	if (event->config >> EXTENDED_UMASK_SHIFT == 0)
		return true;

	/* An older kernel would drop these bits, and count another event under this name. */
	AUTO_FREE char *umask =
		file_read_text("/sys/bus/event_source/devices/%s/format/umask", pmu);
	return !umask || strstr(umask, "40-47");
}

static void faults_clear(struct faults *f)
{
	strv_clear(&f->unsampled);
	strv_clear(&f->flat);
	strv_clear(&f->foreign);
}

static void examine(struct faults *f, const struct value *value)
{
	bool known = retlat_name_from_label(value->name);

	if (!value->sampling || value->sampling->histogram.n == 0) {
		if (known)
			strv_add_once(&f->unsampled, "%s", value->name);
		return;
	}
	if (histogram_nonzero(&value->sampling->histogram).n > 0)
		f->any_latency = true;
	else
		strv_add_once(&f->flat, "%s", value->name);
	if (!known)
		strv_add_once(&f->foreign, "%s", value->name);
}

static void warn_of(struct result *result, const char *finding, const struct strv *names)
{
	AUTO_FREE char *list = strv_join(names, ", ");

	if (names->n > 0)
		strv_add_once(&result->warnings, "%s %s", finding, list);
}

int latency_check(struct result *result, struct error *err)
{
	SCOPED(faults) struct faults f = { 0 };

	FOREACH(variant, result->variants, result->n_variants)
		FOREACH(run, variant->runs, variant->n_runs)
			FOREACH(value, run->metrics.values, run->metrics.n)
				examine(&f, value);
	if (!f.any_latency && f.flat.n == 0) {
		error_fill(err, ERROR_LOCAL, "", "there are no samples");
		return error_advise(err, -ENODATA, "sample a longer workload, or lower the period");
	}
	if (!f.any_latency) {
		error_fill(err, ERROR_LOCAL, "", "every sample's retirement latency is 0");
		return error_advise(
			err, -ENODATA,
			"latencies take precise events with weights (perf record -W), an "
			"Intel CPU with Timed PEBS, and a kernel that supports it");
	}
	warn_of(result, "toplev will use its own latency, for lack of samples, for", &f.unsampled);
	warn_of(result, "every latency is 0 for", &f.flat);
	warn_of(result, "toplev asks no latency for", &f.foreign);
	return 0;
}
