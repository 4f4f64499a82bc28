#include "client/source/callstats/groups.h"

#include <fnmatch.h>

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

size_t groups_match(const struct groups *groups, const char *counter)
{
	size_t i = 0;

	/* The last rule matches everything. */
	while (i + 1 < groups->n_rules && fnmatch(groups->rules[i].glob, counter, 0) != 0)
		i++;
	return groups->rules[i].group;
}

/* Cut the next field off *rest. It ends at its closing quote, or else at any of `ends`. */
static char *next_field(char **rest, const char *separators, const char *ends)
{
	char *field = *rest + strspn(*rest, separators);

	field += strspn(field, " ");
	bool quoted = *field == '"';
	char *end = field + quoted + strcspn(field + quoted, quoted ? "\"" : ends);

	*rest = end + (*end != '\0');
	*end = '\0';
	return text_trim(field + quoted);
}

/* The last field of a header. */
static bool is_title(const char *field)
{
	field += strspn(field, "\" \t,;");
	return fnmatch("@(glob|pattern)?(s)*([\",;])", field, FNM_EXTMATCH | FNM_CASEFOLD) == 0;
}

static int refuse(struct error *err, const char *cause, const char *remedy)
{
	return error_set(err, -EBADMSG, "%s; %s", cause, remedy);
}

/* [NUMBER] GROUP PATTERNS */
static int read_line(struct groups *groups, char *line, double *last_number, struct error *err)
{
	const char *separators = strchr(line, '\t') ? "\t" : strpbrk(line, ",;") ? ",;" : " ";
	const char *name = next_field(&line, separators, separators);
	double number = *last_number;

	if (!name[0] || name[0] == '#')
		return 0;
	if (parse_double(name, &number) == 0)
		name = next_field(&line, separators, separators);
	if (number < *last_number)
		return refuse(err, "the rows are not in the order of their numbers",
			      "sort them, since the first row that matches wins");
	*last_number = number;

	const char *globs = next_field(&line, separators, separators[0] == ' ' ? "" : separators);
	if (is_title(globs) || is_title(line))
		return 0;
	if (strpbrk(name, "*|") || !globs[strspn(globs, "| ")] || line[strspn(line, separators)])
		return refuse(err,
			      "expected a group's name and its patterns, perhaps after a number",
			      EXAMPLE);
	if (strstr(globs, ".*") || strpbrk(globs, "^$\\[?,;"))
		return refuse(err, "that looks like a regular expression, or a list",
			      "a pattern matches a whole name, only * is special, and | separates");
	add_rules(groups, name, globs);
	return groups->n_rules > MAX_RULES
		       ? error_set(err, -E2BIG, "more than %d patterns", MAX_RULES)
		       : 0;
}

int groups_read(struct groups *groups, struct input *input, struct error *err)
{
	SCOPED(buffer) struct buffer line = { 0 };
	double last_number = 0;
	int r;

	for (size_t n = 1; (r = input_read_line(input, LONGEST_LINE, &line, err)) > 0; n++) {
		r = read_line(groups, text_trim(line.data), &last_number, err);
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
