#include "daemon/pmu/event.h"

#include "common/base/alloc.h"
#include "common/base/cleanup.h"
#include "common/base/parse.h"
#include "common/base/text.h"
#include "daemon/pmu/native.h"
#include "daemon/pmu/terms.h"
#include "daemon/pmu/tracepoint.h"

#define MODIFIERS "ukhpGH"
#define MODES (EVENT_EXCLUDE_USER | EVENT_EXCLUDE_KERNEL | EVENT_EXCLUDE_HV)
/* libpfm4 may set the enable and mode bits of x86 and Arm, which are the kernel's to choose. */
#define CONTROL_BITS UINT64_C(0xf8530000)

bool event_is_modifiers(const char *text)
{
	return text[0] && !text[strspn(text, MODIFIERS)];
}

/* Move the modifiers from the end of `text` into `modifiers`, which is as large. */
static void cut_modifiers(char *text, char *modifiers)
{
	char *mark;

	while ((mark = strrchr(text, ':')) && event_is_modifiers(mark + 1)) {
		modifiers = stpcpy(modifiers, mark + 1);
		*mark = '\0';
	}
	mark = strrchr(text, '/');
	if (mark && mark != strchr(text, '/') && event_is_modifiers(mark + 1)) {
		stpcpy(modifiers, mark + 1);
		mark[1] = '\0';
	}
}

static void add_encoding(struct event *event, const struct pmu *pmu, const struct event_code *code)
{
	struct encoding *encoding = PUSH(event->encodings, event->n_encodings);
	bool is_generic = code->type == PERF_TYPE_HARDWARE || code->type == PERF_TYPE_HW_CACHE;

	*encoding = (struct encoding){ pmu, *code };
	if (!pmu || !pmu->is_core || !pmus_get()->is_hybrid)
		return;
	/* A hybrid machine must be told which PMU is meant. */
	if (is_generic)
		encoding->code.config[0] |= (uint64_t)pmu->type << PERF_PMU_TYPE_SHIFT;
	else
		encoding->code.type = pmu->type;
}

/* Find the PMUs of a code that names none. */
static int add_code(struct event *event, const struct event_code *code, struct error *err)
{
	const struct pmus *pmus = pmus_get();

	if (code->type == PERF_TYPE_SOFTWARE || code->type == PERF_TYPE_TRACEPOINT) {
		add_encoding(event, NULL, code);
	} else if (code->type < PERF_TYPE_BREAKPOINT) {
		FOREACH(core, pmus->cores, pmus->n_cores)
			add_encoding(event, *core, code);
	} else if (pmu_by_type(code->type)) {
		add_encoding(event, pmu_by_type(code->type), code);
	} else {
		return error_set(err, -ENODEV, "this machine lacks its PMU");
	}
	return 0;
}

/* libpfm4 encodes an uncore event for the first box, unless the name says which. */
static void add_boxes(struct event *event, const struct pmu *first, struct event_code code)
{
	AUTO_FREE char *family = xstrndup(first->name, pmu_family_length(first));
	const struct pmus *pmus = pmus_get();

	FOREACH(pmu, pmus->items, pmus->n) {
		code.type = (*pmu)->type;
		if (pmu_matches(*pmu, family))
			add_encoding(event, *pmu, &code);
	}
}

static int resolve_native(const char *text, struct event *event, struct error *err)
{
	struct event_code code;

	int r = native_find(text, &code, err);
	if (r < 0)
		return r;

	const struct pmu *pmu = pmu_by_type(code.type);
	if (code.type == PERF_TYPE_RAW && !pmu)
		pmu = pmus_get()->cores[0];
	if (pmu && pmu->is_uncore && !strstr(text, "::")) {
		add_boxes(event, pmu, code);
		return 0;
	}
	if (!pmu || !pmu->is_core)
		return add_code(event, &code, err);

	/* The same number is another event on another kind of core. */
	code.config[0] &= pmu->valid_bits[0] | ~CONTROL_BITS;
	add_encoding(event, pmu, &code);
	return 0;
}

static int unknown_pmu(const char *name, struct error *err)
{
	const struct pmus *pmus = pmus_get();
	struct suggestion suggestion = { .word = name };

	FOREACH(pmu, pmus->items, pmus->n)
		suggestion_offer(&suggestion, (*pmu)->name);
	error_fill(err, ERROR_LOCAL, "", "this machine has no PMU named \"%s\"", name);
	if (suggestion.best[0])
		error_fill_remedy(err, "did you mean \"%s\"?", suggestion.best);
	return -ENODEV;
}

static int resolve_terms(char *text, struct event *event, struct error *err)
{
	const struct pmus *pmus = pmus_get();
	const char *name = strsep(&text, "/"), *terms = strsep(&text, "/");
	size_t n_before = event->n_encodings;

	if (!text || text[0] || !terms[0])
		return error_set(err, -EINVAL,
				 "expected PMU/TERM,TERM.../ and then modifiers such as u");
	FOREACH(pmu, pmus->items, pmus->n) {
		struct event_code code = { .type = (*pmu)->type };

		if (!pmu_matches(*pmu, name))
			continue;

		int r = terms_apply(*pmu, terms, event, &code, err);
		if (r < 0)
			return r;
		bool is_software =
			code.type == PERF_TYPE_SOFTWARE || code.type == PERF_TYPE_TRACEPOINT;
		add_encoding(event, is_software ? NULL : *pmu, &code);
	}
	return event->n_encodings > n_before ? 0 : unknown_pmu(name, err);
}

/* An event that sysfs lists may be given without its PMU. */
static int resolve_listed(const char *text, struct event *event)
{
	const struct pmus *pmus = pmus_get();

	FOREACH(core, pmus->cores, pmus->n_cores) {
		struct event_code code = { .type = (*core)->type };

		if (terms_apply_listed(*core, text, event, &code) == 0)
			add_encoding(event, *core, &code);
	}
	for (size_t i = 0; event->n_encodings == 0 && i < pmus->n; i++) {
		const struct pmu *pmu = pmus->items[i];
		struct event_code code = { .type = pmu->type };

		if (pmu->is_uncore && terms_apply_listed(pmu, text, event, &code) == 0)
			add_boxes(event, pmu, code);
	}
	return event->n_encodings > 0 ? 0 : -ENOENT;
}

static int resolve(char *text, struct event *event, struct error *err)
{
	struct event_code code = { .type = PERF_TYPE_RAW };

	if (strchr(text, '/'))
		return resolve_terms(text, event, err);
	if (generic_find(text, &code))
		return add_code(event, &code, err);
	if (text[0] == 'r' &&
	    parse_hex(text_after(text, "r0x") ?: text + 1, &code.config[0]) == 0) {
		if (pmus_get()->n_cores > 1)
			event->remark =
				"a sum over kinds of core, on each of which this code may be another event; PMU/rNNN/ chooses one";
		return add_code(event, &code, err);
	}

	/* libpfm4 would stop at a comma, and count something else than was asked. */
	int r = strchr(text, ',') ? -ENOENT : resolve_native(text, event, err);
	if (r != -ENOENT || resolve_listed(text, event) == 0)
		return r == -ENOENT ? 0 : r;

	r = tracepoint_find(text, &code);
	if (r == -EACCES) {
		error_fill(
			err, ERROR_LOCAL, "",
			"it is no event that this CPU is known to have, and tracefs is closed to the daemon");
		return error_advise(err, r, TRACEFS_REMEDY);
	}
	return r < 0 ? r : add_code(event, &code, err);
}

static int apply_modifiers(struct encoding *encoding, const char *modifiers, bool user_only,
			   struct error *err)
{
	struct event_code *code = &encoding->code;
	bool user = strchr(modifiers, 'u'), kernel = strchr(modifiers, 'k'),
	     hv = strchr(modifiers, 'h'), guest = strchr(modifiers, 'G'),
	     host = strchr(modifiers, 'H');

	for (const char *c = modifiers; *c; c++)
		code->precise += *c == 'p';
	if (code->precise > 3)
		return error_set(err, -EINVAL, "the most precise is :ppp");
	if (user || kernel || hv)
		code->flags = (code->flags & ~MODES) | (user ? 0 : EVENT_EXCLUDE_USER) |
			      (kernel ? 0 : EVENT_EXCLUDE_KERNEL) | (hv ? 0 : EVENT_EXCLUDE_HV);
	if (user_only && (kernel || hv || (code->flags & EVENT_EXCLUDE_USER)))
		return error_set(err, -EINVAL,
				 "it asks for kernel mode, which --user-only leaves out");
	if (user_only)
		code->flags |= EVENT_EXCLUDE_KERNEL | EVENT_EXCLUDE_HV;

	if (guest || host)
		code->flags = (code->flags & MODES) | (guest ? 0 : EVENT_EXCLUDE_GUEST) |
			      (host ? 0 : EVENT_EXCLUDE_HOST);
	/* The hardware writes precise records through addresses that mean nothing in a guest. */
	else if (code->precise > 0 && (!encoding->pmu || encoding->pmu->is_core))
		code->flags |= EVENT_EXCLUDE_GUEST;
	if ((code->flags & EVENT_EXCLUDE_HOST) && !encoding->pmu)
		return error_set(err, -EINVAL,
				 "only a hardware event can tell guests from the host");
	return 0;
}

static bool is_tracing_pmu(const struct pmu *pmu)
{
	static const char *const names[] = { "breakpoint", "kprobe",  "uprobe", "intel_pt",
					     "intel_bts",  "arm_spe", "cs_etm" };

	FOREACH(name, names, ARRAY_SIZE(names))
		if (text_after(pmu->name, *name))
			return true;
	return false;
}

static int check_encoding(const struct encoding *encoding, struct error *err)
{
	const struct event_code *code = &encoding->code;
	const struct pmu *pmu = encoding->pmu;

	if (code->type == PERF_TYPE_SOFTWARE &&
	    (code->config[0] == PERF_COUNT_SW_DUMMY || code->config[0] == PERF_COUNT_SW_BPF_OUTPUT))
		return error_set(err, -EINVAL, "it never counts anything");
	if (!pmu || code->type == PERF_TYPE_HARDWARE || code->type == PERF_TYPE_HW_CACHE)
		return 0;
	if (is_tracing_pmu(pmu))
		return error_set(err, -EPERM,
				 "perfmond opens no breakpoints, probes or tracing PMUs");

	/* Dropping the stray bits would count another event under this name. */
	for (size_t word = 0; pmu->n_fields > 0 && word < ARRAY_SIZE(code->config); word++) {
		uint64_t stray = code->config[word] & ~pmu->valid_bits[word];

		if (stray)
			return error_set(err, -EINVAL,
					 "the bits %#llx are in no field of the PMU %s",
					 (unsigned long long)stray, pmu->name);
	}
	return 0;
}

static int parse_part(char *text, bool user_only, struct event *event, struct error *err)
{
	char modifiers[EVENT_NAME_MAX + 1] = "";
	size_t first = event->n_encodings;

	cut_modifiers(text, modifiers);
	int r = resolve(text, event, err);
	for (size_t i = first; r == 0 && i < event->n_encodings; i++) {
		r = apply_modifiers(&event->encodings[i], modifiers, user_only, err);
		if (r == 0)
			r = check_encoding(&event->encodings[i], err);
	}
	return r;
}

/* Cut PMU/TERMS/MODIFIERS off at a + that follows it. Returns the rest, or NULL. */
static char *cut_part(char *text)
{
	char *terms = strchr(text, '/');
	char *end = terms ? strchr(terms + 1, '/') : NULL;
	char *plus = end ? strchr(end, '+') : NULL;

	if (!plus || !strchr(plus, '/'))
		return NULL;
	*plus = '\0';
	return plus + 1;
}

static bool has_one_for_each_core(const struct event *event)
{
	FOREACH(encoding, event->encodings, event->n_encodings) {
		if (!encoding->pmu || !encoding->pmu->is_core)
			return false;
		FOREACH(earlier, event->encodings, encoding - event->encodings)
			if (earlier->pmu == encoding->pmu)
				return false;
	}
	return event->n_encodings <= MAX_CORE_PMUS;
}

int event_parse(const char *spelling, bool user_only, struct event *ret_event, struct error *err)
{
	SCOPED(event) struct event event = { .scale = 1 };
	char text[EVENT_NAME_MAX + 1];
	size_t n_parts = 0;

	if (strlen(spelling) > EVENT_NAME_MAX)
		return error_set(err, -ENAMETOOLONG, "a name has at most %d bytes", EVENT_NAME_MAX);
	TEXT_COPY(event.name, spelling);
	TEXT_COPY(text, spelling);
	for (char *part = text, *rest; part; part = rest, n_parts++) {
		rest = cut_part(part);

		int r = parse_part(part, user_only, &event, err);
		if (r < 0)
			return r;
	}
	if (n_parts > 1 && !has_one_for_each_core(&event))
		return error_set(err, -EINVAL, "+ joins one event of each kind of core");

	event.asked = event.encodings[0].code;
	event.remark = event.remark ?: generic_meaning(&event.asked);
	if (event_is_clock(&event))
		TEXT_COPY(event.unit, "s");
	*ret_event = event;
	event.encodings = NULL;
	return 0;
}

void event_clear(struct event *event)
{
	free(STEAL(event->encodings));
	event->n_encodings = 0;
}

bool event_is_software(const struct event *event, uint64_t config)
{
	const struct event_code *code = &event->asked;

	return event->n_encodings > 0 && code->type == PERF_TYPE_SOFTWARE &&
	       code->config[0] == config;
}

bool event_is_hardware(const struct event *event, uint64_t config)
{
	const struct event_code *code = &event->asked;

	return event->n_encodings > 0 && code->type == PERF_TYPE_HARDWARE &&
	       (code->config[0] & PERF_HW_EVENT_MASK) == config;
}

bool event_is_clock(const struct event *event)
{
	return event_is_software(event, PERF_COUNT_SW_TASK_CLOCK) ||
	       event_is_software(event, PERF_COUNT_SW_CPU_CLOCK);
}

bool event_has_all_modes(const struct event *event)
{
	return !(event->asked.flags &
		 (EVENT_EXCLUDE_USER | EVENT_EXCLUDE_KERNEL | EVENT_EXCLUDE_HOST));
}

static bool sets_field(const struct encoding *encoding, const char *name)
{
	const struct pmu_field *field = pmu_field(encoding->pmu, name);

	return field && (encoding->code.config[field->word] & field->bits);
}

static bool encoding_is_system_wide(const struct encoding *encoding)
{
	uint32_t type = encoding->code.type;

	if (type == PERF_TYPE_SOFTWARE || type == PERF_TYPE_HARDWARE || type == PERF_TYPE_HW_CACHE)
		return false;
	/* With no format to go by, nothing says what a raw code's bits do. */
	if (!encoding->pmu || !encoding->pmu->is_core || encoding->pmu->n_fields == 0)
		return true;
	/* AnyThread counts the core's other hyperthread too, and pin control drives a pin. */
	return sets_field(encoding, "any") || sets_field(encoding, "pc");
}

bool event_is_system_wide(const struct event *event)
{
	FOREACH(encoding, event->encodings, event->n_encodings)
		if (encoding_is_system_wide(encoding))
			return true;
	return false;
}

bool event_is_on_some_cores(const struct event *event)
{
	const struct pmu *pmu = event->encodings[0].pmu;

	return pmu && pmu->is_core && event->n_encodings < pmus_get()->n_cores;
}

bool event_equal(const struct event *a, const struct event *b)
{
	if (a->n_encodings != b->n_encodings)
		return false;
	for (size_t i = 0; i < a->n_encodings; i++)
		if (memcmp(&a->encodings[i].code, &b->encodings[i].code,
			   sizeof(struct event_code)) != 0)
			return false;
	return true;
}

const char *encoding_pmu_name(const struct encoding *encoding)
{
	if (encoding->pmu)
		return encoding->pmu->name;
	return encoding->code.type == PERF_TYPE_TRACEPOINT ? "tracepoint" : "software";
}
