/*
 * The events and metrics in JSON files of Linux's pmu-events format. The files are only skimmed for
 * names, and a row is parsed when it is needed. That is quick, and a malformed row harms no other.
 */
#pragma once

#include "common/base/buffer.h"
#include "common/base/error.h"
#include "common/base/strv.h"

struct table_file {
	char *path;
	struct buffer text;
};

struct table_row {
	char *name;
	char *pmu;    /* as sysfs names it, less a box's number; NULL for the core PMUs */
	char *groups; /* a metric's, between semicolons; may be NULL */
	bool is_metric;
	size_t order;               /* in which the rows were read */
	const char *path, *text;    /* its file's; they belong to the table */
	size_t start, size;         /* of its JSON in `text` */
	struct table_row *standard; /* what its ArchStdEvent names; may be NULL */
	struct dict fields;         /* see table_row_load */
};

/* Zeroed, it is empty. */
struct table {
	struct table_file *files;
	size_t n_files;
	struct table_row *rows;
	size_t n_rows;
	struct strv problems; /* with files that could not be read */
};

/*
 * Add a JSON file, or those in a folder. `pmu` is for rows that name none, and may be NULL.
 * `standards` has the architecture's common rows, may be NULL, and must outlast this table.
 */
void table_add(struct table *table, const char *path, const char *pmu,
	       const struct table *standards);
/* The same for the text of one file, which the table takes over. */
void table_add_text(struct table *table, const char *path, struct buffer *text, const char *pmu,
		    const struct table *standards);
/* Call it once all is added. Of rows with one name, the one that was added first stays first. */
void table_sort(struct table *table);
void table_clear(struct table *table);

/* The rows of this name, in any case. Gives the first, and their number. */
struct table_row *table_find(const struct table *table, const char *name, size_t *ret_n);
/* Append those of a row's groups that the list lacks. `groups` may be NULL. */
void table_split_groups(const char *groups, struct strv *into);
/* Fill row->fields, with those of its standard row too. The error does not say which row it is. */
int table_row_load(struct table_row *row, struct error *err);
/* Put the row's file, line and name before the message. Gives `code`. */
int table_row_blame(const struct table_row *row, int code, struct error *err);
/* Parse every file whole, and add what is wrong to table->problems. */
void table_check(struct table *table);
