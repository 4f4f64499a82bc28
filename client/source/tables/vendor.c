#include "client/source/tables/vendor.h"

#include <strings.h>

#include "client/analysis/topdown.h"
#include "client/source/retlat/means.h"
#include "client/source/tables/expand.h"
#include "client/source/tables/folder.h"
#include "common/base/alloc.h"
#include "common/base/log.h"
#include "common/base/parse.h"
#include "common/base/text.h"
#include "common/model/metric.h"

/* Whether a name is perfmond's or the kernel's, which a table cannot redefine. */
static bool is_reserved(const char *name)
{
	/* One that ends in a hyphen stands for all that start so. */
	static const char *const words[] = {
		"cycles",      "instructions", "branches",      "faults",     "cs",
		"migrations",  "slots",        "duration_time", "user_time",  "system_time",
		"topdown",     "topdown2",     "topdown-",      "task-clock", "cpu-",
		"page-faults", "minor-",       "major-",        "context-",   "cgroup-",
		"alignment-",  "emulation-",   "branch-",       "cache-",     "bus-cycles",
		"ref-cycles",  "stalled-",     "idle-",         "L1-",        "LLC-",
		"dTLB-",       "iTLB-",        "node-",         "mem-loads",  "mem-stores",
		"energy-",
	};
	uint64_t code;

	FOREACH(word, words, ARRAY_SIZE(words)) {
		const char *rest = text_after(name, *word);

		if (rest && (!*rest || rest[-1] == '-'))
			return true;
	}
	return metric_find(name) || topdown_node_of(name) ||
	       (name[0] == 'r' && parse_hex(text_after(name, "r0x") ?: name + 1, &code) == 0);
}

/* Of the terms without a value, these are fields and not events. */
static bool is_flag_term(const char *term)
{
	return streq(term, "edge") || streq(term, "inv") || streq(term, "any") || streq(term, "pc");
}

static bool may_be_vendors(const char *name)
{
	SCOPED(spelling) struct spelling spelling = { 0 };

	if (!spelling_parse(name, &spelling))
		return false;
	if (spelling.terms.n == 0 || strchr(spelling.head, '.'))
		return !is_reserved(spelling.head);
	FOREACH(term, spelling.terms.items, spelling.terms.n)
		if (!strchr(*term, '=') && !is_flag_term(*term) && !is_reserved(*term))
			return !streq(spelling.head, "msr");
	return false;
}

struct rewriting {
	struct machine_tables *tables;
	struct start_spec *spec;
	struct strv *names; /* that take the place of the list */
	struct error *err;
};

/* Takes over the formula's strings. A metric that is asked for twice is listed once. */
static void define(struct rewriting *w, struct formula_spec *formula)
{
	bool is_defined = is_reserved(formula->name);

	FOREACH(known, w->spec->formulas, w->spec->n_formulas)
		is_defined |= streq(known->name, formula->name);
	if (!is_defined)
		start_spec_add_formula(w->spec, formula);
	strv_add_once(w->names, "%s", formula->name);
	formula_spec_release(formula);
}

/* Add the row if it is a metric of this machine, and if `pmu` is given, of that kind of core. */
static bool add_row(struct rewriting *w, struct table_row *row, const char *pmu,
		    const char *modifiers)
{
	if (!machine_tables_has_metric(w->tables, row) || (pmu && !streq(pmu, row->pmu ?: "")))
		return false;

	struct formula_spec formula = { .name = machine_tables_metric_name(w->tables, row, pmu,
									   modifiers) };
	expand_metric(w->tables, row, modifiers, &formula);
	define(w, &formula);
	return true;
}

static bool add_metric(struct rewriting *w, const char *name, const char *pmu,
		       const char *modifiers)
{
	bool is_added = false;
	size_t n;
	struct table_row *rows = table_find(&w->tables->table, name, &n);

	FOREACH(row, rows, n)
		is_added |= add_row(w, row, pmu, modifiers);
	return is_added;
}

static bool is_in_group(const struct table_row *row, const char *group, bool in_any_case)
{
	SCOPED(strv) struct strv groups = { 0 };

	if (row->groups && strcasestr(row->groups, group))
		table_split_groups(row->groups, &groups);
	FOREACH(name, groups.items, groups.n)
		if ((in_any_case ? strcasecmp : strcmp)(*name, group) == 0)
			return true;
	return false;
}

static bool add_group(struct rewriting *w, const char *group, const char *pmu,
		      const char *modifiers, bool in_any_case)
{
	bool is_added = false;

	FOREACH(row, w->tables->table.rows, w->tables->table.n_rows)
		if (is_in_group(row, group, in_any_case))
			is_added |= add_row(w, row, pmu, modifiers);
	return is_added;
}

/* 1 if it is an event of the table, else 0. `in_braces`, it must stay an event. */
static int add_event(struct rewriting *w, const char *typed, const struct spelling *spelling,
		     bool in_braces)
{
	SCOPED(strv) struct strv encodings = { 0 };
	bool is_label = !strchr(typed, '/');
	struct table_row *row;

	int r = expand_event(w->tables, spelling, is_label ? typed : NULL, &encodings, &row,
			     w->err);
	if (r < 0 || !row)
		return r;

	AUTO_FREE char *event = strv_join(&encodings, "+");
	bool is_plain = is_label && !dict_get(&row->fields, "ScaleUnit");
	if (is_plain || in_braces || strstr(typed, "name=") || w->spec->sample_period > 0 ||
	    w->spec->by_function) {
		strv_add(w->names, event);
		return 1;
	}

	/* Only a formula can have a unit of its own, or a slash in its name. */
	struct formula_spec formula = { .name = xstrdup(typed) };
	expand_scaled_event(row, event, &formula);
	define(w, &formula);
	return 1;
}

/* Where an event, a metric and a group differ only in case, the exact spelling chooses. */
static int add_name(struct rewriting *w, const char *typed, bool in_braces)
{
	SCOPED(spelling) struct spelling spelling = { 0 };

	if (!may_be_vendors(typed) || !spelling_parse(typed, &spelling)) {
		strv_add(w->names, typed);
		return 0;
	}

	const char *name = spelling.terms.n == 1 ? spelling.terms.items[0] : spelling.head;
	const char *pmu = spelling.terms.n > 0 ? spelling.head : NULL;
	bool may_be_metric = !in_braces && spelling.terms.n < 2, is_exact = false, is_event = false;
	size_t n;
	struct table_row *rows = table_find(&w->tables->table, name, &n);

	FOREACH(row, rows, n) {
		is_event |= !is_exact && streq(row->name, name) && !row->is_metric;
		is_exact |= streq(row->name, name);
	}
	if (may_be_metric && !is_exact && add_group(w, name, pmu, spelling.modifiers, false))
		return 0;
	if (may_be_metric && !is_event && add_metric(w, name, pmu, spelling.modifiers))
		return 0;

	int r = add_event(w, typed, &spelling, in_braces);
	if (r == 0 && in_braces && rows && rows->is_metric) {
		error_fill(w->err, ERROR_LOCAL, "", "%s is a metric, and braces hold events", name);
		return error_advise(w->err, -EINVAL, "name it outside the braces");
	}
	if (r == 0 && !(may_be_metric && add_group(w, name, pmu, spelling.modifiers, true)))
		strv_add(w->names, typed);
	return MIN(r, 0);
}

static bool item_may_be_vendors(const char *item)
{
	SCOPED(strv) struct strv members = { 0 };

	if (metric_expand_braces(item, &members) < 0)
		return false;
	FOREACH(member, members.items, members.n)
		if (may_be_vendors(*member))
			return true;
	return false;
}

static int add_item(struct rewriting *w, const char *item)
{
	SCOPED(strv) struct strv members = { 0 }, rewritten = { 0 };
	struct rewriting inside = { w->tables, w->spec, &rewritten, w->err };

	if (item[0] != '{' || !item_may_be_vendors(item))
		return add_name(w, item, false);

	int r = metric_expand_braces(item, &members);
	for (size_t i = 0; r == 0 && i < members.n; i++)
		r = add_name(&inside, members.items[i], true);

	AUTO_FREE char *list = strv_join(&rewritten, ",");
	AUTO_FREE char *group = xasprintf("{%s}", list);
	strv_add(w->names, group);
	return r;
}

int vendor_rewrite(struct machine_tables *tables, struct start_spec *spec, struct error *err)
{
	SCOPED(strv) struct strv names = { 0 };
	struct rewriting w = { tables, spec, &names, err };

	tables->counts_all_cpus = spec->target.cpus && streq(spec->target.cpus, "all");

	FOREACH(item, spec->metrics.items, spec->metrics.n) {
		int r = add_item(&w, *item);
		if (r < 0)
			return r;
	}
	strv_clear(&spec->metrics);
	strv_extend(&spec->metrics, &names);
	return 0;
}

int vendor_resolve(const struct vendor_options *options, struct start_spec *spec, struct error *err)
{
	SCOPED(machine_tables) struct machine_tables tables = { 0 };
	AUTO(connection) struct connection *connection = NULL;
	bool is_needed = false;

	FOREACH(item, spec->metrics.items, spec->metrics.n)
		is_needed |= item_may_be_vendors(*item);
	if (!is_needed || !machine_tables_exist(options->tables))
		return 0;

	int r = address_connect(options->address, 0, &connection, err);
	if (r == 0)
		r = machine_tables_fetch(&tables, connection, options->tables, err);
	if (r == 0 && options->latencies)
		r = latency_means_load(options->address, &connection, options->latencies,
				       &tables.latencies, err);
	if (r < 0)
		return r;
	FOREACH(problem, tables.table.problems.items, tables.table.problems.n)
		log_warning("%s", *problem);
	return vendor_rewrite(&tables, spec, err);
}

/* NULL if the tables have nothing to add. */
static char *advice_of_tables(struct machine_tables *tables, const char *name)
{
	struct suggestion suggestion = { .word = name };
	SCOPED(strv) struct strv groups = { 0 };

	FOREACH(row, tables->table.rows, tables->table.n_rows) {
		suggestion_offer(&suggestion, row->name);
		table_split_groups(row->groups, &groups);
	}
	FOREACH(group, groups.items, groups.n)
		suggestion_offer(&suggestion, *group);
	if (strcasecmp(suggestion.best, name) == 0)
		return NULL;

	table_check(&tables->table);
	if (tables->table.problems.n > 0)
		return xasprintf("a table is damaged: %s", tables->table.problems.items[0]);
	if (suggestion.best[0])
		return xasprintf("the tables have \"%s\"", suggestion.best);
	return tables->models.n > 0 ? NULL : machine_tables_lack(tables);
}

void vendor_advise(const struct vendor_options *options, struct error *err)
{
	SCOPED(machine_tables) struct machine_tables tables = { 0 };
	SCOPED(spelling) struct spelling spelling = { 0 };
	AUTO(connection) struct connection *connection = NULL;
	AUTO_FREE char *advice = NULL, *remedy = xstrdup(err->remedy);
	struct error ignored;

	if (err->kind != ERROR_METRIC_UNAVAILABLE || !err->subject[0] ||
	    !may_be_vendors(err->subject) || !spelling_parse(err->subject, &spelling))
		return;
	if (!machine_tables_exist(options->tables))
		advice = machine_tables_lack(&tables);
	else if (address_connect(options->address, 0, &connection, &ignored) == 0 &&
		 machine_tables_fetch(&tables, connection, options->tables, &ignored) == 0)
		advice = advice_of_tables(&tables, spelling.terms.n > 0 ? spelling.terms.items[0]
									: spelling.head);
	if (advice)
		error_fill_remedy(err, "%s%s%s", remedy,
				  !remedy[0]                          ? ""
				  : remedy[strlen(remedy) - 1] == '?' ? " "
								      : "; ",
				  advice);
}
