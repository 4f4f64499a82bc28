#include "daemon/pmu/terms.h"

#include <strings.h>

#include "common/base/alloc.h"
#include "common/base/cleanup.h"
#include "common/base/parse.h"
#include "common/base/text.h"
#include "daemon/pmu/generic.h"

/* Set a field or a whole config word. With no value it is 1. -ENOENT for another name. */
static int set_term(const struct pmu *pmu, const char *name, const char *text,
		    struct event_code *code)
{
	static const struct pmu_field words[] = { { "config", 0, UINT64_MAX },
						  { "config1", 1, UINT64_MAX },
						  { "config2", 2, UINT64_MAX } };
	const struct pmu_field *field = pmu_field(pmu, name);
	uint64_t value = 1;

	FOREACH(word, words, ARRAY_SIZE(words))
		if (streq(name, word->name))
			field = word;
	if (!field)
		return -ENOENT;

	int r = text ? parse_u64_or_hex(text, &value) : 0;
	return r < 0 ? r : pmu_field_set(field, value, code);
}

static void read_unit(const struct pmu *pmu, const char *name, struct event *event)
{
	AUTO_FREE char *scale = pmu_read_event(pmu, name, ".scale");
	AUTO_FREE char *unit = pmu_read_event(pmu, name, ".unit");

	if (scale)
		parse_double(scale, &event->scale);
	if (unit && streq(unit, "MiB")) {
		event->scale *= 0x1p20;
		TEXT_COPY(event->unit, "B");
	} else if (unit) {
		TEXT_COPY(event->unit, unit);
	}
}

int terms_apply_listed(const struct pmu *pmu, const char *name, struct event *event,
		       struct event_code *code)
{
	const char *listed = NULL;

	FOREACH(candidate, pmu->events.items, pmu->events.n)
		if (strcasecmp(*candidate, name) == 0)
			listed = *candidate;
	AUTO_FREE char *terms = listed ? pmu_read_event(pmu, listed, "") : NULL;
	if (!terms)
		return -ENOENT;

	for (char *rest = terms; rest;) {
		char *value = strsep(&rest, ",");
		const char *field = strsep(&value, "=");

		if (set_term(pmu, field, value, code) < 0)
			return -ENOENT;
	}
	read_unit(pmu, listed, event);
	return 0;
}

static int unknown_term(const struct pmu *pmu, const char *name, struct error *err)
{
	struct suggestion suggestion = { .word = name };

	FOREACH(candidate, pmu->events.items, pmu->events.n)
		suggestion_offer(&suggestion, *candidate);
	FOREACH(field, pmu->fields, pmu->n_fields)
		suggestion_offer(&suggestion, field->name);
	error_fill(err, ERROR_LOCAL, "", "the PMU %s has no event or field \"%s\"", pmu->name,
		   name);
	if (suggestion.best[0])
		error_fill_remedy(err, "did you mean \"%s\"?", suggestion.best);
	return -EINVAL;
}

static bool apply_generic(const struct pmu *pmu, const char *name, struct event_code *code)
{
	struct event_code generic = { 0 };

	if (!pmu->is_core || !generic_find(name, &generic) || generic.type == PERF_TYPE_SOFTWARE)
		return false;
	*code = generic;
	return true;
}

static int apply_term(const struct pmu *pmu, char *value, bool alone, struct event *event,
		      struct event_code *code, struct error *err)
{
	const char *name = text_trim(strsep(&value, "="));

	if (value && value[0] && streq(name, "name")) {
		TEXT_COPY(event->name, value);
		return 0;
	}
	/* It makes no difference to a count; sampling has its own setting. */
	if (value && streq(name, "period"))
		return 0;

	int r = set_term(pmu, name, value, code);
	if (r == -ERANGE)
		return error_set(err, r, "%s is too large for the field %s", value, name);
	if (r == -EINVAL)
		return error_set(err, r, "the field %s needs a number, not \"%s\"", name, value);
	if (r == 0)
		return 0;
	if (!value && (terms_apply_listed(pmu, name, event, code) == 0 ||
		       (alone && apply_generic(pmu, name, code)) ||
		       (name[0] == 'r' &&
			parse_hex(text_after(name, "r0x") ?: name + 1, &code->config[0]) == 0)))
		return 0;
	return unknown_term(pmu, name, err);
}

int terms_apply(const struct pmu *pmu, const char *terms, struct event *event,
		struct event_code *code, struct error *err)
{
	AUTO_FREE char *copy = xstrdup(terms);
	const char *comma = strchr(terms, ',');
	/* A generic event has no fields, but may be given a name. */
	bool alone = !comma || (text_after(comma, ",name=") && comma == strrchr(terms, ','));
	int r = 0;

	for (char *rest = copy; r == 0 && rest;)
		r = apply_term(pmu, strsep(&rest, ","), alone, event, code, err);
	return r;
}
