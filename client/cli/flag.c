#include "client/cli/flag.h"

#include "client/cli/perf_habits.h"
#include "common/base/alloc.h"
#include "common/base/cleanup.h"
#include "common/base/parse.h"
#include "common/base/strv.h"
#include "common/base/text.h"
#include "common/model/metric.h"

/* perf's -I is in milliseconds, and people give it numbers from about here on. */
#define AMBIGUOUS_INTERVAL 50

int flag_bool(void *field, char *const *values, struct error *err)
{
	*(bool *)field = true;
	return 0;
}

int flag_string(void *field, char *const *values, struct error *err)
{
	*(const char **)field = values[0];
	return 0;
}

int flag_strings(void *field, char *const *values, struct error *err)
{
	strv_add(field, values[0]);
	return 0;
}

int flag_number(void *field, char *const *values, struct error *err)
{
	uint64_t number;

	int r = parse_u64(values[0], &number);
	if (r == -EINVAL)
		return error_set(err, r, "\"%s\" is not a whole number", values[0]);
	if (r < 0 || number >= INT64_MAX)
		return error_set(err, -ERANGE, "%s is too large", values[0]);
	*(uint64_t *)field = number;
	return 0;
}

int flag_positive(void *field, char *const *values, struct error *err)
{
	int r = flag_number(field, values, err);

	if (r == 0 && *(uint64_t *)field == 0)
		return error_set(err, -ERANGE, "it must be 1 or more");
	return r;
}

int flag_duration(void *field, char *const *values, struct error *err)
{
	uint64_t ns;

	int r = parse_duration(values[0], &ns);
	if (r == -ERANGE)
		return error_set(err, r, "%s is too long", values[0]);
	if (r < 0 || ns == 0)
		return error_set(err, -EINVAL, "\"%s\" is not a duration such as 100ms, 1.5s or 2m",
				 values[0]);
	*(uint64_t *)field = ns;
	return 0;
}

int flag_interval(void *field, char *const *values, struct error *err)
{
	double bare;

	if (parse_double(values[0], &bare) == 0 && bare >= AMBIGUOUS_INTERVAL) {
		error_fill(err, ERROR_LOCAL, "",
			   "%s is ambiguous, since perf would mean milliseconds", values[0]);
		return error_advise(err, -EINVAL, "write %sms or %ss", values[0], values[0]);
	}
	return flag_duration(field, values, err);
}

int flag_metrics(void *field, char *const *values, struct error *err)
{
	SCOPED(strv) struct strv names = { 0 };

	if (metric_split_list(values[0], &names) < 0)
		return error_set(err, -EINVAL,
				 "\"%s\" has an empty name, or a { or / that is not closed",
				 values[0]);
	FOREACH(name, names.items, names.n)
		strv_add(field, perf_habit_metric(*name));
	return 0;
}

int flag_pids(void *field, char *const *values, struct error *err)
{
	AUTO_FREE char *list = xstrdup(values[0]);

	for (char *rest = list; rest;) {
		uint64_t pid;
		int r = flag_positive(&pid, (char *[]){ strsep(&rest, ",") }, err);

		if (r < 0)
			return r;
		strv_add_once(field, "%ju", (uintmax_t)pid);
	}
	return 0;
}

int flag_tag(void *field, char *const *values, struct error *err)
{
	const char *equals = strchr(values[0], '=');

	if (!equals || equals == values[0])
		return error_set(err, -EINVAL, "\"%s\" is not KEY=VALUE", values[0]);

	AUTO_FREE char *key = xstrndup(values[0], equals - values[0]);
	dict_set(field, key, equals + 1);
	return 0;
}

void flags_clear_fields(const struct flag *flags, void *fields)
{
	for (const struct flag *flag = flags; flag && flag->set; flag++) {
		void *field = (char *)fields + flag->offset;

		if (flag->set == flag_strings || flag->set == flag_metrics ||
		    flag->set == flag_pids)
			strv_clear(field);
		else if (flag->set == flag_tag)
			dict_clear(field);
	}
}
