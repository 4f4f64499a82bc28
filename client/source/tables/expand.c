#include "client/source/tables/expand.h"

#include <ctype.h>
#include <inttypes.h>
#include <math.h>
#include <strings.h>

#include "client/source/daemon/catalogue.h"
#include "client/source/tables/folder.h"
#include "common/base/alloc.h"
#include "common/base/parse.h"
#include "common/base/text.h"
#include "common/model/formula.h"

#define MODIFIERS "ukhpGHR"
#define MODES "ukh"
#define MAX_METRIC_DEPTH 32 /* of metrics that name metrics */

bool spelling_parse(const char *text, struct spelling *into)
{
	char *rest = into->copy = xstrdup(text);

	into->head = strsep(&rest, strchr(text, '/') ? "/" : ":");
	if (strchr(text, '/')) {
		char *terms = strsep(&rest, "/");

		if (!rest)
			return false;
		while (terms)
			strv_add(&into->terms, text_trim(strsep(&terms, ",")));
		rest += *rest == ':';
	}
	into->modifiers = rest ?: "";
	return !into->modifiers[strspn(into->modifiers, MODIFIERS)];
}

void spelling_clear(struct spelling *spelling)
{
	free(spelling->copy);
	strv_clear(&spelling->terms);
}

/* Set the term "NAME=VALUE" or "NAME", which replaces an earlier one. */
static void set_written_term(struct dict *terms, const char *term)
{
	AUTO_FREE char *name = xstrndup(term, strcspn(term, "="));
	const char *value = strchr(term, '=');

	if (name[0])
		dict_set(terms, name, value ? value + 1 : "1");
}

/* A field's number, or the first of its list; 0 if it is absent. */
static int field_number(const struct table_row *row, const char *key, uint64_t *ret_number,
			struct error *err)
{
	const char *text = dict_get(&row->fields, key) ?: "0";
	AUTO_FREE char *first = xstrndup(text, strcspn(text, ","));

	for (char *c = first; *c; c++)
		*c = (char)tolower((unsigned char)*c);
	if (parse_u64_or_hex(text_trim(first), ret_number) < 0)
		return error_set(err, -EINVAL, "its %s, \"%.40s\", is not a number", key, text);
	return 0;
}

static void set_number_term(struct dict *terms, const char *name, uint64_t number)
{
	char text[24];

	snprintf(text, sizeof(text), "%#" PRIx64, number);
	dict_set(terms, name, text);
}

static int set_register_term(const struct table_row *row, struct dict *terms, struct error *err)
{
	uint64_t index = 0, value = 0;

	int r = field_number(row, "MSRIndex", &index, err)
			?: field_number(row, "MSRValue", &value, err);
	if (r < 0 || index == 0)
		return r;
	if (index == 0x1a6 || index == 0x1a7 || (index >= 0x3e0 && index <= 0x3e3))
		set_number_term(terms, "offcore_rsp", value);
	else if (index == 0x3f6 || index == 0x3f7)
		set_number_term(terms, index == 0x3f6 ? "ldlat" : "frontend", value);
	else
		return error_set(err, -EINVAL, "its MSRIndex, %#" PRIx64 ", is unknown", index);
	return 0;
}

static int set_code_term(const struct table_row *row, struct dict *terms, struct error *err)
{
	static const char *const codes[][2] = { { "ConfigCode", "config" },
						{ "EventidCode", "eventid" },
						{ "EventCode", "event" } };
	uint64_t code = 0, extension = 0;
	size_t i = 0;

	while (i + 1 < ARRAY_SIZE(codes) && !dict_get(&row->fields, codes[i][0]))
		i++;
	/* Only the events of Intel's fixed counters go without a code. */
	if (!dict_get(&row->fields, codes[i][0]) && !dict_get(&row->fields, "UMask") &&
	    !dict_get(&row->fields, "Counter"))
		return error_set(err, -EINVAL, "it has no EventCode");

	int r = field_number(row, codes[i][0], &code, err)
			?: field_number(row, "ExtSel", &extension, err);
	set_number_term(terms, codes[i][1], code | extension << 8);
	return r;
}

static int set_row_terms(struct table_row *row, struct dict *terms, struct error *err)
{
	static const char *const fields[][2] = {
		{ "UMask", "umask" },           { "CounterMask", "cmask" },
		{ "EdgeDetect", "edge" },       { "Invert", "inv" },
		{ "AnyThread", "any" },         { "PortMask", "ch_mask" },
		{ "FCMask", "fc_mask" },        { "NodeType", "type" },
		{ "RdWrMask", "rdwrmask" },     { "EnAllCores", "enallcores" },
		{ "SliceId", "sliceid" },       { "EnAllSlices", "enallslices" },
		{ "ThreadMask", "threadmask" },
	};
	/* The tables give these a fixed counter's number, where Linux wants the event's code. */
	static const char *const fixed[][2] = {
		{ "inst_retired.any", "event=0xc0" },
		{ "inst_retired.any_p", "event=0xc0" },
		{ "cpu_clk_unhalted.thread", "event=0x3c" },
		{ "cpu_clk_unhalted.core", "event=0x3c" },
		{ "cpu_clk_unhalted.thread_any", "event=0x3c,any=1" },
		{ "cpu_clk_unhalted.ref", "event=0,umask=0x3" },
	};
	const char *written = NULL;

	int r = table_row_load(row, err);
	for (size_t i = 0; i < ARRAY_SIZE(fixed); i++)
		if (strcasecmp(row->name, fixed[i][0]) == 0)
			written = fixed[i][1];
	if (r == 0 && !written)
		r = set_code_term(row, terms, err);
	for (size_t i = 0; r == 0 && !written && i < ARRAY_SIZE(fields); i++) {
		uint64_t number = 0;

		r = field_number(row, fields[i][0], &number, err);
		if (number != 0)
			set_number_term(terms, fields[i][1], number);
	}
	if (r == 0)
		r = set_register_term(row, terms, err);

	AUTO_FREE char *copy = xstrdup(written ?: dict_get(&row->fields, "Filter"));
	for (char *rest = copy; rest;)
		set_written_term(terms, text_trim(strsep(&rest, ",")));
	return r < 0 ? table_row_blame(row, r, err) : 0;
}

/* Which part of a spelling is the event's name, and which PMU it asks for, if any. */
struct event_query {
	const struct spelling *spelling;
	const char *name, *pmu;
	const char *label;
};

/* perf lets "uncore_" be left out, and a box's number be added. */
static bool names_pmu(const char *written, const char *pmu)
{
	const char *rest =
		text_after(written, pmu) ?: text_after(written, text_after(pmu, "uncore_") ?: pmu);

	return rest && !rest[strspn(rest, "_0123456789")];
}

static char *full_pmu_name(const struct machine_tables *tables, const char *written)
{
	AUTO_FREE char *uncore = xasprintf("uncore_%s", written);

	return !machine_tables_pmu(tables, written) && machine_tables_pmu(tables, uncore)
		       ? STEAL(uncore)
		       : xstrdup(written);
}

static size_t count_core_pmus(const struct machine_tables *tables)
{
	size_t n = 0;

	FOREACH(pmu, tables->daemon.pmus, tables->daemon.n_pmus)
		n += pmu->is_core;
	return n;
}

/* A label can hold no comma or slash: cpu_atom/X,cmask=1/u gets cpu_atom:X:cmask=1:u. */
static int append_encoding(struct machine_tables *tables, const struct event_query *query,
			   struct table_row *row, const char *pmu, struct strv *into,
			   struct error *err)
{
	const struct spelling *spelling = query->spelling;
	AUTO_FREE char *full_name = full_pmu_name(tables, query->pmu ?: pmu);
	const struct described_pmu *known = machine_tables_pmu(tables, pmu);
	SCOPED(buffer) struct buffer text = { 0 }, label = { 0 };
	SCOPED(dict) struct dict terms = { 0 };

	int r = set_row_terms(row, &terms, err);
	if (r < 0)
		return r;
	if (!streq(full_name, pmu) ||
	    (query->pmu && known && known->is_core && count_core_pmus(tables) > 1))
		buffer_printf(&label, "%s:", full_name);
	buffer_puts(&label, row->name);
	FOREACH(term, spelling->terms.items, spelling->terms.n) {
		if (*term == query->name)
			continue;
		set_written_term(&terms, *term);
		buffer_printf(&label, ":%s", *term);
	}
	if (spelling->modifiers[0])
		buffer_printf(&label, ":%s", spelling->modifiers);
	if (into->n == 0 && !dict_get(&terms, "name"))
		dict_set(&terms, "name", query->label ?: label.data);

	buffer_puts(&text, full_name);
	FOREACH(term, terms.items, terms.n)
		buffer_printf(&text, "%c%s=%s", term == terms.items ? '/' : ',', term->key,
			      term->value);
	buffer_printf(&text, "/%s", spelling->modifiers);
	strv_add(into, text.data);
	return 0;
}

static int encode_query(struct machine_tables *tables, const struct event_query *query,
			struct strv *into, struct table_row **ret_row, struct error *err)
{
	SCOPED(strv) struct strv done = { 0 };
	size_t n;
	struct table_row *rows = table_find(&tables->table, query->name, &n);

	FOREACH(row, rows, n) {
		SCOPED(strv) struct strv pmus = { 0 };

		if (!row->is_metric)
			machine_tables_row_pmus(tables, row, &pmus);
		FOREACH(pmu, pmus.items, pmus.n) {
			if (strv_contains(&done, *pmu) ||
			    (query->pmu && !names_pmu(query->pmu, *pmu)))
				continue;
			int r = append_encoding(tables, query, row, *pmu, into, err);
			if (r < 0)
				return r;
			strv_add(&done, *pmu);
			*ret_row = row;
		}
	}
	return 0;
}

/* `pmu` is the kind of core to take for an event that names none, or NULL for all. */
static int encode_spelling(struct machine_tables *tables, const struct spelling *spelling,
			   const char *pmu, const char *label, struct strv *into,
			   struct table_row **ret_row, struct error *err)
{
	struct event_query query = { spelling, spelling->head, pmu, label };

	*ret_row = NULL;
	int r = encode_query(tables, &query, into, ret_row, err);
	query.pmu = NULL;
	if (r == 0 && !*ret_row && pmu)
		r = encode_query(tables, &query, into, ret_row, err);

	/* The metrics of a hybrid CPU say cpu_core even where that PMU is named cpu. */
	query.pmu = streq(spelling->head, "cpu_core") && machine_tables_pmu(tables, "cpu")
			    ? "cpu"
			    : spelling->head;
	for (size_t i = 0; r == 0 && !*ret_row && i < spelling->terms.n; i++) {
		query.name = spelling->terms.items[i];
		r = encode_query(tables, &query, into, ret_row, err);
	}
	return r;
}

int expand_event(struct machine_tables *tables, const struct spelling *spelling, const char *label,
		 struct strv *into, struct table_row **ret_row, struct error *err)
{
	return encode_spelling(tables, spelling, NULL, label, into, ret_row, err);
}

/* One metric that is being expanded, inside those that name it. */
struct expansion {
	struct machine_tables *tables;
	struct table_row *row;
	const char *pmu, *modifiers;
	const struct expansion *outer;
	unsigned depth;
	struct error *err;
};

static int append_latency(const struct expansion *e, const struct spelling *spelling,
			  struct buffer *text)
{
	AUTO_FREE char *name =
		xstrdup(spelling->terms.n > 0 ? spelling->terms.items[0] : spelling->head);

	for (char *c = name; *c; c++)
		*c = (char)toupper((unsigned char)*c);

	const char *latency = dict_get(&e->tables->latencies, name);
	if (!latency)
		return error_set(e->err, -ENODATA,
				 "it needs the retirement latency of %.100s: measure that with "
				 "perfmonctl retlat, and give the result to --ret-latency",
				 name);
	buffer_puts(text, latency);
	return 0;
}

/* An event that the table lacks is left to the daemon. */
static void append_foreign(const struct expansion *e, const struct spelling *spelling,
			   struct strv *into)
{
	bool is_lone = streq(spelling->head, "cpu_core") && machine_tables_pmu(e->tables, "cpu");
	AUTO_FREE char *pmu = full_pmu_name(e->tables, is_lone ? "cpu" : spelling->head);
	AUTO_FREE char *terms = strv_join(&spelling->terms, ",");
	const char *modifiers = spelling->modifiers;

	if (spelling->terms.n > 0)
		strv_add_once(into, "%s/%s/%s", pmu, terms, modifiers);
	else if (streq(spelling->head, "TSC"))
		strv_add_once(into, "msr/tsc/%s", modifiers);
	else if (e->pmu && count_core_pmus(e->tables) > 1 && !strstr(spelling->head, "-clock"))
		strv_add_once(into, "%s/%s/%s", e->pmu, spelling->head, modifiers);
	else
		strv_add_once(into, "%s%s%s", spelling->head, modifiers[0] ? ":" : "", modifiers);
}

static int list_events(const struct expansion *e, struct spelling *spelling, struct strv *into)
{
	bool has_mode = strpbrk(spelling->modifiers, MODES);
	struct table_row *row;

	if (has_mode && e->modifiers[0] && !streq(spelling->modifiers, e->modifiers))
		return error_set(e->err, -EINVAL,
				 "it counts an event with :%s, and so takes no :%s",
				 spelling->modifiers, e->modifiers);

	AUTO_FREE char *modifiers =
		xasprintf("%s%s", spelling->modifiers, has_mode ? "" : e->modifiers);
	struct spelling modified = *spelling;
	modified.modifiers = modifiers;
	int r = encode_spelling(e->tables, &modified, e->pmu, NULL, into, &row, e->err);
	if (r == 0 && !row)
		append_foreign(e, &modified, into);
	return r;
}

static bool daemon_offers(struct connection *connection, const char *name)
{
	SCOPED(offers) struct offers offers = { 0 };
	struct error ignored;

	if (connection)
		catalogue_fetch(connection, name, &offers, &ignored);
	return offers_find(&offers, name);
}

/* How many PMUs or boxes count an event, as the daemon takes it. */
static size_t count_sources(const struct machine_tables *tables, const char *event)
{
	SCOPED(spelling) struct spelling spelling = { 0 };
	size_t n = 0;

	if (!spelling_parse(event, &spelling) || spelling.terms.n == 0)
		return daemon_offers(tables->connection, spelling.head);
	FOREACH(pmu, tables->daemon.pmus, tables->daemon.n_pmus)
		n += streq(pmu->name, spelling.head) ||
		     (!pmu->is_core && names_pmu(pmu->name, spelling.head));
	return strchr(event, '=') || daemon_offers(tables->connection, spelling.terms.items[0]) ? n
												: 0;
}

static double answer_question(const struct expansion *e, const char *question, const char *subject)
{
	const char *cpu_id = e->tables->daemon.host->cpu_id;
	SCOPED(spelling) struct spelling spelling = { 0 };
	SCOPED(strv) struct strv events = { 0 };
	size_t n = 0;

	if (streq(question, "strcmp_cpuid_str"))
		return cpu_id && cpu_id_matches(cpu_id, subject);
	if (!spelling_parse(subject, &spelling))
		strv_add(&events, subject);
	else if (list_events(e, &spelling, &events) < 0)
		return NAN;
	FOREACH(event, events.items, events.n)
		n += count_sources(e->tables, *event);
	if (streq(question, "has_event"))
		return n > 0;
	return n > 0 && streq(question, "source_count") ? (double)n : NAN;
}

static double constant_of_machine(void *userdata, const char *name)
{
	const struct expansion *e = userdata;
	const struct metrics *constants = &e->tables->daemon.constants;

	if (name[0] != '#')
		return NAN;

	AUTO_FREE char *copy = xstrdup(name + 1);
	char *rest = copy;
	const char *word = strsep(&rest, "(");
	if (rest)
		return answer_question(e, word, strsep(&rest, ")"));
	if (strcasecmp(word, "core_wide") == 0)
		return e->tables->counts_all_cpus;
	FOREACH(constant, constants->values, constants->n)
		if (strcasecmp(constant->name, word) == 0)
			return constant->number;
	return NAN;
}

/*
 * The metric that a name in a formula means; NULL for an event. The exact spelling goes first, then
 * the row that was read first. A metric may have the name of the event that it counts.
 */
static struct table_row *find_metric(const struct expansion *e, const char *name)
{
	struct table_row *best = NULL;
	size_t n;
	struct table_row *rows = table_find(&e->tables->table, name, &n);

	FOREACH(row, rows, n) {
		if (row->is_metric && row->pmu && n > 1 && !streq(row->pmu, e->row->pmu ?: ""))
			continue;
		if (!best || best == e->row ||
		    (row != e->row && streq(row->name, name) && !streq(best->name, name)))
			best = row;
	}
	return best && best->is_metric ? best : NULL;
}

static int append_metric(const struct expansion *outer, struct table_row *row, struct buffer *text);

static int replace_table_name(void *userdata, const char *name, struct buffer *text)
{
	static const char *const times[][2] = { { "duration_time", "wall-clock" },
						{ "user_time", "user-time" },
						{ "system_time", "system-time" } };
	const struct expansion *e = userdata;
	SCOPED(spelling) struct spelling spelling = { 0 };
	SCOPED(strv) struct strv events = { 0 };
	struct table_row *metric = find_metric(e, name);
	int r = 0;

	if (text->size > FORMULA_MAX_LENGTH)
		return error_set(e->err, -E2BIG, "written out, it is longer than %d characters",
				 FORMULA_MAX_LENGTH);
	if (metric)
		return append_metric(e, metric, text);
	if (name[0] == '#')
		return error_set(e->err, -ENODATA,
				 "it needs %.100s, which is not known on this machine", name);
	for (size_t i = 0; i < ARRAY_SIZE(times); i++)
		if (streq(name, times[i][0]) || streq(name, times[i][1]))
			strv_add(&events, times[i][1]);

	if (events.n == 0 && !spelling_parse(name, &spelling))
		strv_add(&events, name);
	else if (events.n == 0 && strchr(spelling.modifiers, 'R'))
		return append_latency(e, &spelling, text);
	else if (events.n == 0)
		r = list_events(e, &spelling, &events);

	AUTO_FREE char *event = strv_join(&events, "+");
	formula_append_name(text, event);
	return r;
}

static int parse_row_formula(struct table_row *row, struct formula **ret_formula, struct error *err)
{
	int r = table_row_load(row, err);
	const char *text = dict_get(&row->fields, "MetricExpr");

	if (r == 0)
		r = text ? formula_parse(text, ret_formula, err)
			 : error_set(err, -EINVAL, "it has no MetricExpr");
	return r < 0 ? table_row_blame(row, r, err) : 0;
}

static int check_nesting(const struct expansion *outer, const struct table_row *row)
{
	int r = 0;

	for (const struct expansion *e = outer; e && r == 0; e = e->outer)
		if (e->row == row)
			r = error_set(e->err, -ELOOP, "it is defined in terms of itself");
	if (r == 0 && outer->depth == MAX_METRIC_DEPTH)
		r = error_set(outer->err, -E2BIG, "it is nested in more than %d other metrics",
			      MAX_METRIC_DEPTH);
	return r < 0 ? table_row_blame(row, r, outer->err) : 0;
}

static int append_metric(const struct expansion *outer, struct table_row *row, struct buffer *text)
{
	AUTO(formula) struct formula *formula = NULL;
	SCOPED(buffer) struct buffer own = { 0 };
	SCOPED(strv) struct strv pmus = { 0 };
	AUTO_FREE char *key = xasprintf("%zu:%s", row->order, outer->modifiers);
	struct expansion e = { outer->tables,    row,       NULL, outer->modifiers, outer,
			       outer->depth + 1, outer->err };

	if (!dict_get(&e.tables->formulas, key)) {
		if (row->pmu)
			machine_tables_row_pmus(e.tables, row, &pmus);
		e.pmu = pmus.n > 0 && !text_after(pmus.items[0], "uncore") ? pmus.items[0] : NULL;

		int r = check_nesting(outer, row) ?: parse_row_formula(row, &formula, e.err);
		if (r == 0)
			r = formula_rewrite(formula, constant_of_machine, replace_table_name, &e,
					    &own);
		if (r < 0)
			return r;
		dict_set(&e.tables->formulas, key, own.data);
	}
	buffer_printf(text, "(%s)", dict_get(&e.tables->formulas, key));
	return 0;
}

/* ScaleUnit is a factor and then a unit, as in "100%". Multiply by the one, and set the other. */
static int finish_formula(const struct table_row *row, struct buffer *text,
			  struct formula_spec *into, struct error *err)
{
	AUTO(formula) struct formula *formula = NULL;
	SCOPED(buffer) struct buffer tidy = { 0 };
	const char *scale = dict_get(&row->fields, "ScaleUnit") ?: "";
	char *unit;
	double factor = strtod(scale, &unit);

	if (!isdigit((unsigned char)scale[0]) && scale[0] != '.') {
		into->unit = xstrdup(scale);
	} else if (isfinite(factor)) {
		/* The grammar has no "e+". */
		if (factor != 1)
			buffer_printf(text, factor < 1 ? " * %.17g" : " * %f", factor);
		into->unit = xstrdup(text_after(unit, "percent") ? "%" : unit + strspn(unit, " "));
	} else {
		return error_set(err, -ERANGE, "its ScaleUnit is too large");
	}

	int r = formula_parse(text->data, &formula, err);
	if (r < 0)
		return error_prefix(err, r, "written out");
	formula_rewrite(formula, NULL, NULL, NULL, &tidy);
	into->formula = buffer_steal(&tidy);
	return 0;
}

/* The tables give no direction, but a threshold that warns of low values shows one. */
static bool is_better_high(const struct table_row *row)
{
	const char *rest = text_after(dict_get(&row->fields, "MetricThreshold") ?: "", row->name);

	return text_after(rest ?: "", " <") || strcasestr(row->name, "ipc") ||
	       strcasestr(row->name, "retiring");
}

void expand_metric(struct machine_tables *tables, struct table_row *row, const char *modifiers,
		   struct formula_spec *into)
{
	SCOPED(buffer) struct buffer text = { 0 };
	struct error err;

	int r = append_metric(
		&(struct expansion){ .tables = tables, .modifiers = modifiers, .err = &err }, row,
		&text);
	if (r == 0 && (r = finish_formula(row, &text, into, &err)) < 0)
		table_row_blame(row, r, &err);
	if (r < 0)
		into->reason = xstrdup(err.message);
	into->higher_is_better = is_better_high(row);
}

void expand_scaled_event(const struct table_row *row, const char *event, struct formula_spec *into)
{
	SCOPED(buffer) struct buffer text = { 0 };
	struct error err;

	formula_append_name(&text, event);
	if (finish_formula(row, &text, into, &err) < 0)
		into->reason = xstrdup(err.message);
}

void formula_spec_release(struct formula_spec *formula)
{
	free(formula->name);
	free(formula->formula);
	free(formula->unit);
	free(formula->reason);
}
