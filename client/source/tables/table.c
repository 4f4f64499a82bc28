#include "client/source/tables/table.h"

#include <ctype.h>
#include <fcntl.h>
#include <json-c/json.h>
#include <strings.h>

#include "client/source/tables/folder.h"
#include "common/base/alloc.h"
#include "common/base/cleanup.h"
#include "common/base/file.h"
#include "common/base/text.h"
#include "common/wire/json_reader.h"

#define MAX_ROWS 100000
#define MAX_ROW_CONTAINERS 16
#define LONGEST_ROW (256 * 1024)

/* The members that skimming looks for. */
enum {
	KEY_EVENT,
	KEY_METRIC,
	KEY_STANDARD,
	KEY_UNIT,
	KEY_GROUPS,
	N_KEYS,
};
static const char *const skimmed_keys[N_KEYS] = { "EventName", "MetricName", "ArchStdEvent", "Unit",
						  "MetricGroup" };

struct span {
	const char *start; /* NULL if there is none */
	size_t length;
};

static char *span_copy(struct span span)
{
	return span.start ? xstrndup(span.start, span.length) : NULL;
}

static char *pmu_of_unit(struct span unit)
{
	static const char *const renamed[][2] = {
		{ "CBO", "uncore_cbox" },   { "SBO", "uncore_sbox" },   { "QPI LL", "uncore_qpi" },
		{ "UPI LL", "uncore_upi" }, { "iMPH-U", "uncore_arb" }, { "L3PMC", "amd_l3" },
		{ "DFPMC", "amd_df" },      { "UMCPMC", "amd_umc" },
	};
	static const char *const kept[] = { "cpu_", "hisi_", "imx", "ali_", "arm" };
	AUTO_FREE char *name = span_copy(unit);

	if (!name || streq(name, "cpu") || streq(name, "core"))
		return NULL;
	for (size_t i = 0; i < ARRAY_SIZE(renamed); i++)
		if (streq(name, renamed[i][0]))
			return xstrdup(renamed[i][1]);
	FOREACH(prefix, kept, ARRAY_SIZE(kept))
		if (text_after(name, *prefix))
			return STEAL(name);
	for (char *c = name; *c; c++)
		*c = (char)tolower((unsigned char)*c);
	return xasprintf("uncore_%s", name);
}

struct skimmer {
	struct table *table;
	const struct table *standards;
	const struct table_file *file;
	const char *pmu;
	const char *row; /* where the open one starts, or NULL */
	struct span members[N_KEYS];
};

static void end_row(struct skimmer *s, const char *end)
{
	const struct span *members = s->members;
	AUTO_FREE char *standard_name = span_copy(members[KEY_STANDARD]);
	size_t n;
	struct table_row *standard =
		standard_name && s->standards ? table_find(s->standards, standard_name, &n) : NULL;
	AUTO_FREE char *name =
		span_copy(members[members[KEY_METRIC].start ? KEY_METRIC : KEY_EVENT])
			?: xstrdup(standard ? standard->name : standard_name);

	if (s->row && name && name[0] && s->table->n_rows < MAX_ROWS) {
		size_t order = s->table->n_rows;

		*PUSH(s->table->rows, s->table->n_rows) = (struct table_row){
			.name = STEAL(name),
			.pmu = pmu_of_unit(members[KEY_UNIT]) ?: xstrdup(s->pmu),
			.groups = span_copy(members[KEY_GROUPS])
					  ?: xstrdup(standard ? standard->groups : NULL),
			.is_metric = members[KEY_METRIC].start || (standard && standard->is_metric),
			.order = order,
			.path = s->file->path,
			.text = s->file->text.data,
			.start = s->row - s->file->text.data,
			.size = end - s->row,
			.standard = standard,
		};
	}
	s->row = NULL;
	memset(s->members, 0, sizeof(s->members));
}

/* The string that opens at `quote`. One that is not closed ends with its line. */
static struct span skim_string(const char *quote)
{
	const char *at = quote + 1;

	while (*(at += strcspn(at, "\"\\\n")) == '\\')
		at += 1 + (at[1] != '\0');
	return (struct span){ quote + 1, at - quote - 1 };
}

static void note_member(struct skimmer *s, struct span key, struct span value)
{
	for (size_t i = 0; i < N_KEYS; i++)
		if (strlen(skimmed_keys[i]) == key.length &&
		    memcmp(skimmed_keys[i], key.start, key.length) == 0)
			s->members[i] = value;
}

/* A brace that is not part of a member's value starts a row, even if the last was not closed. */
static void skim_rows(struct skimmer *s)
{
	const char *at = s->file->text.data;
	struct span key = { 0 };
	size_t nesting = 0; /* within a member's value */
	char previous = 0;

	for (; *(at += strspn(at, " \t\r\n")); previous = *at, at += *at != '\0') {
		if (*at == '"') {
			struct span string = skim_string(at);

			if (previous == ':' && nesting == 0)
				note_member(s, key, string);
			key = string;
			at = string.start + string.length;
		} else if ((*at == '{' || *at == '[') && s->row && (previous == ':' || nesting)) {
			nesting++;
		} else if ((*at == '}' || *at == ']') && nesting > 0) {
			nesting--;
		} else if (*at == '{') {
			end_row(s, at);
			s->row = at;
		} else if (*at == '}') {
			end_row(s, at + 1);
		}
	}
	end_row(s, at);
}

void table_add_text(struct table *table, const char *path, struct buffer *text, const char *pmu,
		    const struct table *standards)
{
	struct table_file *file = PUSH(table->files, table->n_files);

	buffer_puts(text, "");
	*file = (struct table_file){ xstrdup(path), *text };
	*text = (struct buffer){ 0 };
	skim_rows(&(struct skimmer){
		.table = table, .standards = standards, .file = file, .pmu = pmu });
	if (table->n_rows == MAX_ROWS)
		strv_add_once(&table->problems, "only the first %d events and metrics are read",
			      MAX_ROWS);
}

static void add_file(struct table *table, const char *path, const char *pmu,
		     const struct table *standards)
{
	SCOPED(buffer) struct buffer text = { 0 };
	struct error err;

	if (tables_read_file(path, &text, &err) < 0)
		strv_add_once(&table->problems, "%s", err.message);
	else
		table_add_text(table, path, &text, pmu, standards);
}

void table_add(struct table *table, const char *path, const char *pmu,
	       const struct table *standards)
{
	SCOPED(strv) struct strv names = { 0 };

	int r = file_list_at(AT_FDCWD, path, &names);
	if (r == -ENOTDIR)
		add_file(table, path, pmu, standards);
	else if (r < 0)
		strv_add_once(&table->problems, "cannot read %s: %s", path, strerror(-r));

	strv_sort(&names);
	FOREACH(name, names.items, names.n) {
		AUTO_FREE char *file = xasprintf("%s/%s", path, *name);

		if (strcasecmp(strrchr(*name, '.') ?: "", ".json") == 0)
			add_file(table, file, pmu, standards);
	}
}

static int compare_table_rows(const void *left, const void *right)
{
	const struct table_row *a = left, *b = right;

	return strcasecmp(a->name, b->name) ?: (a->order > b->order) - (a->order < b->order);
}

void table_sort(struct table *table)
{
	if (table->rows)
		qsort(table->rows, table->n_rows, sizeof(*table->rows), compare_table_rows);
}

void table_clear(struct table *table)
{
	FOREACH(row, table->rows, table->n_rows) {
		free(row->name);
		free(row->pmu);
		free(row->groups);
		dict_clear(&row->fields);
	}
	FOREACH(file, table->files, table->n_files) {
		free(file->path);
		buffer_clear(&file->text);
	}
	free(table->rows);
	free(table->files);
	strv_clear(&table->problems);
	*table = (struct table){ 0 };
}

struct table_row *table_find(const struct table *table, const char *name, size_t *ret_n)
{
	size_t first = 0, end = table->n_rows;

	while (first < end) {
		size_t middle = first + (end - first) / 2;

		if (strcasecmp(table->rows[middle].name, name) < 0)
			first = middle + 1;
		else
			end = middle;
	}
	while (end < table->n_rows && strcasecmp(table->rows[end].name, name) == 0)
		end++;
	*ret_n = end - first;
	return end > first ? &table->rows[first] : NULL;
}

void table_split_groups(const char *groups, struct strv *into)
{
	AUTO_FREE char *copy = xstrdup(groups);

	for (char *rest = copy; rest;) {
		const char *group = text_trim(strsep(&rest, ";"));

		if (group[0] && !strv_contains(into, group))
			strv_add(into, group);
	}
}

static int load_fields(const struct table_row *row, struct dict *into, struct error *err)
{
	AUTO_JSON struct json_object *json = NULL;

	if (row->size > LONGEST_ROW)
		return error_set(err, -E2BIG, "its entry is longer than %d bytes", LONGEST_ROW);
	int r = json_parse(row->text + row->start, row->size, MAX_ROW_CONTAINERS, &json, err);
	if (r < 0)
		return error_prefix(err, r, "in its entry");
	if (json_object_object_length(json) > JSON_MAX_KEYS)
		return error_set(err, -E2BIG, "its entry has more than %d members", JSON_MAX_KEYS);

	json_object_object_foreach(json, key, value)
		if (value)
			dict_set(into, key, json_object_get_string(value));
	return 0;
}

int table_row_load(struct table_row *row, struct error *err)
{
	SCOPED(dict) struct dict fields = { 0 };

	if (row->fields.n > 0)
		return 0;
	int r = row->standard ? load_fields(row->standard, &fields, err) : 0;
	if (r == 0)
		r = load_fields(row, &fields, err);
	if (r < 0)
		return r;
	if (!row->standard && dict_get(&fields, "ArchStdEvent"))
		return error_set(err, -ENOENT, "the architecture has no standard entry \"%.100s\"",
				 dict_get(&fields, "ArchStdEvent"));
	row->fields = fields;
	fields = (struct dict){ 0 };
	return 0;
}

int table_row_blame(const struct table_row *row, int code, struct error *err)
{
	size_t line = 1;

	for (size_t i = 0; i < row->start; i++)
		line += row->text[i] == '\n';
	return error_prefix(err, code, "%s, line %zu: %.100s", row->path, line, row->name);
}

void table_check(struct table *table)
{
	FOREACH(file, table->files, table->n_files) {
		AUTO_JSON struct json_object *json = NULL;
		struct error err;

		if (json_parse(file->text.data, file->text.size, MAX_ROWS, &json, &err) < 0)
			strv_add_once(&table->problems, "%s: %s", file->path, err.message);
	}
}
