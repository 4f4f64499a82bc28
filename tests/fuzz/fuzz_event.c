/* Lists of events, against this machine's sysfs. Nothing is opened. */
#include "common/base/alloc.h"
#include "common/base/cleanup.h"
#include "common/model/metric.h"
#include "daemon/pmu/event.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO_FREE char *text = xstrndup((const char *)data, size);
	SCOPED(strv) struct strv names = { 0 };
	struct cpulist cpus;

	cpulist_parse(text, &cpus);
	metric_split_list(text, &names);
	FOREACH(name, names.items, names.n) {
		SCOPED(event) struct event event = { 0 };
		struct error err;

		if (event_parse(*name, size % 2, &event, &err) == 0 && event.n_encodings == 0)
			abort();
	}
	return 0;
}
