#include "client/source/callstats/groups.h"

#include <strings.h>

#include "client/analysis/rows.h"
#include "common/base/alloc.h"
#include "common/base/parse.h"
#include "common/base/text.h"

#define LONGEST_LINE 16384
#define MAX_RULES 4096
#define EXAMPLE "a line is a group, a tab and its patterns, as in \"GC<tab>GC_* | Scavenge*\""

/* The groups of V8's tools/callstats_groups.py, restated as globs. */
static const struct {
	const char *name, *globs;
} v8_groups[] = {
	{ "Group-IC", "*IC_*" },
	{ "Group-OptimizeMaglevBackground",
	  "*OptimizeBackground*Maglev* | *OptimizeConcurrent*Maglev*" },
	{ "Group-OptimizeMaglev", "*Maglev*" },
	{ "Group-OptimizeBackground", "*OptimizeBackground*" },
	{ "Group-Optimize", "StackGuard* | *Optimize* | *Deoptimize* | Recompile*" },
	{ "Group-CompileBackground", "*CompileBackground*" },
	{ "Group-Compile", "Compile* | *_Compile*" },
	{ "Group-ParseBackground", "*ParseBackground*" },
	{ "Group-Parse", "*Parse*" },
	{ "Group-Network-Data", "*GetMoreDataCallback*" },
	{ "Group-Callback", "*Callback* | Blink ++*" },
	{ "Group-API", "*API*" },
	{ "Group-GC-Custom", "GC_Custom_*" },
	{ "Group-GC-Background", "GC_*BACKGROUND*" },
	{ "Group-GC", "GC_* | AllocateInTargetSpace*" },
	{ "Group-JavaScript", "JS_Execution*" },
	{ "Group-Runtime", "*" },
};

static void add_rules(struct groups *groups, const char *name, const char *globs)
{
	AUTO_FREE char *copy = xstrdup(globs);
	size_t group = 0;

	while (group < groups->names.n && !streq(groups->names.items[group], name))
		group++;
	if (group == groups->names.n)
		strv_add(&groups->names, name);
	for (char *rest = copy; rest;) {
		const char *glob = text_trim(strsep(&rest, "|"));

		if (glob[0])
			*PUSH(groups->rules, groups->n_rules) =
				(struct group_rule){ group, xstrdup(glob) };
	}
}

void groups_fill_v8(struct groups *groups)
{
	FOREACH(group, v8_groups, ARRAY_SIZE(v8_groups))
		add_rules(groups, group->name, group->globs);
}

/* Unlike fnmatch, it gives ?, [ and \ no meaning, and does not depend on the locale. */
static bool glob_matches(const char *glob, const char *text)
{
	const char *after_star = NULL, *retry = NULL;

	while (*text) {
		if (*glob == '*') {
			after_star = ++glob;
			retry = text;
		} else if (*glob == *text) {
			glob++;
			text++;
		} else if (after_star) {
			glob = after_star;
			text = ++retry;
		} else {
			return false;
		}
	}
	return !glob[strspn(glob, "*")];
}

size_t groups_match(const struct groups *groups, const char *counter)
{
	size_t i = 0;

	/* The last rule matches everything. */
	while (i + 1 < groups->n_rules && !glob_matches(groups->rules[i].glob, counter))
		i++;
	return groups->rules[i].group;
}

/* Whether `c` is a space next to a |, which ends no field. The field so far ends at `end`. */
static bool is_beside_bar(const char *field, const char *end, const char *c)
{
	while (end > field && end[-1] == ' ')
		end--;
	return *c == ' ' && (c[strspn(c, " ")] == '|' || (end > field && end[-1] == '|'));
}

/* Add the fields that are not empty. A spreadsheet may have put any of them in quotes. */
static void split_fields(char *line, struct strv *fields)
{
	const char *separators = strchr(line, '\t') ? "\t" : strpbrk(line, ",;") ? ",;" : " ";
	bool quoted = false;
	char *field = line, *to = line;

	for (const char *c = line;; c++) {
		char next = *c;

		if (next == '"') {
			quoted = !quoted;
		} else if (next &&
			   (quoted || !strchr(separators, next) || is_beside_bar(field, to, c))) {
			*to++ = next;
		} else {
			*to = '\0';
			field = text_trim(field);
			if (field[0])
				strv_add(fields, field);
			if (!next)
				return;
			field = ++to;
		}
	}
}

static bool is_title(const char *field)
{
	static const char *const titles[] = { "glob", "globs", "pattern", "patterns" };

	FOREACH(title, titles, ARRAY_SIZE(titles))
		if (strcasecmp(field, *title) == 0)
			return true;
	return false;
}

static int refuse(struct error *err, const char *cause, const char *remedy)
{
	error_fill(err, ERROR_LOCAL, "", "%s", cause);
	return error_advise(err, -EBADMSG, "%s", remedy);
}

static int check_globs(const char *globs, struct error *err)
{
	if (strstr(globs, ".*") || strpbrk(globs, "^$\\[?"))
		return refuse(err, "that looks like a regular expression",
			      "a pattern matches a whole name, and only * is special");
	if (strpbrk(globs, ",;"))
		return refuse(err, "a pattern holds a comma or a semicolon",
			      "separate patterns with |");
	return 0;
}

/* [NUMBER] GROUP PATTERNS */
static int read_row(struct groups *groups, const struct strv *fields, double *last_number,
		    struct error *err)
{
	size_t n_before = groups->n_rules;
	double number = *last_number, unused;

	if (fields->n != 2 && (fields->n != 3 || parse_double(fields->items[0], &number) < 0))
		return refuse(err, "expected a group and its patterns, perhaps after a number",
			      EXAMPLE);
	if (number < *last_number)
		return refuse(err, "the rows are not in the order of their numbers",
			      "sort them, since the first row that matches wins");
	*last_number = number;

	const char *name = fields->items[fields->n - 2], *globs = fields->items[fields->n - 1];
	if (strpbrk(name, "*|") || parse_double(name, &unused) == 0)
		return refuse(err, "expected a group's name before its patterns", EXAMPLE);

	int r = check_globs(globs, err);
	if (r < 0)
		return r;
	add_rules(groups, name, globs);
	if (groups->n_rules > MAX_RULES)
		return error_set(err, -E2BIG, "more than %d patterns", MAX_RULES);
	return groups->n_rules > n_before ? 0 : refuse(err, "expected a pattern", EXAMPLE);
}

static int read_line(struct groups *groups, struct buffer *line, double *last_number,
		     struct error *err)
{
	SCOPED(strv) struct strv fields = { 0 };

	if (line->size == 0)
		return 0;
	if (strlen(line->data) != line->size || strchr(line->data, '\r'))
		return refuse(err, "this is not plain text",
			      "save it as UTF-8, with LF or CRLF at the end of each line");
	split_fields(text_trim(line->data), &fields);
	if (fields.n == 0 || fields.items[0][0] == '#' || is_title(fields.items[fields.n - 1]))
		return 0;
	return read_row(groups, &fields, last_number, err);
}

int groups_read(struct groups *groups, struct input *input, struct error *err)
{
	SCOPED(buffer) struct buffer line = { 0 };
	double last_number = 0;

	int r = input_skip_bom(input, err);
	for (size_t n = 1; r >= 0 && (r = input_read_line(input, LONGEST_LINE, &line, err)) > 0;
	     n++) {
		r = read_line(groups, &line, &last_number, err);
		if (r < 0)
			return error_prefix(err, r, "line %zu", n);
	}
	if (r < 0)
		return r;
	if (input_is_truncated(input))
		return error_set(err, -EBADMSG, "the compressed data is cut short");
	if (groups->n_rules == 0)
		return refuse(err, "it defines no group", EXAMPLE);
	add_rules(groups, ROW_NO_GROUP, "*");
	return 0;
}

int groups_check_name(const struct groups *groups, const char *name, struct error *err)
{
	AUTO_FREE char *prefixed = xasprintf("Group-%s", name);
	AUTO_FREE char *all = strv_join(&groups->names, ", ");
	struct suggestion suggestion = { .word = name };

	if (strv_contains(&groups->names, name))
		return 0;
	FOREACH(group, groups->names.items, groups->names.n)
		suggestion_offer(&suggestion, *group);
	if (strv_contains(&groups->names, prefixed))
		TEXT_COPY(suggestion.best, prefixed);

	error_fill(err, ERROR_LOCAL, "", "unknown group \"%s\"", name);
	if (suggestion.best[0])
		return error_advise(err, -EINVAL, "did you mean \"%s\"?", suggestion.best);
	return error_advise(err, -EINVAL, "the groups are %s", all);
}

void groups_clear(struct groups *groups)
{
	FOREACH(rule, groups->rules, groups->n_rules)
		free(rule->glob);
	free(groups->rules);
	strv_clear(&groups->names);
	*groups = (struct groups){ 0 };
}
