/* A format is a row: -f, --help and the output read it. */
#pragma once

#include <stdio.h>

#include "common/base/error.h"
#include "common/model/result.h"

struct comparison;

/* Where a format prints, and what it needs to know besides the numbers. */
struct view {
	FILE *out; /* whoever owns the stream checks it for errors */
	bool colour;
	const struct format *format; /* NULL after a plain output_open */
	unsigned columns;            /* of the terminal; 0 if it is not one */
	struct strv topics;          /* borrowed; from run -t */
	char separator;              /* from -x; 0 for a comma */

	/* By which bench judges the result that it prints, or NULL. */
	const struct comparison *comparison;

	/* Whose intervals these are. While they arrive live, the name may be NULL. */
	const char *variant_name;
	size_t run_index;
	size_t n_intervals; /* printed so far, of all runs */
	void *state;        /* the format's own; freed with free() at the end */
};

struct format {
	const char *name;
	const char *summary;       /* for --help */
	bool for_people;           /* `run` prints it on stderr */
	bool shows_warnings;       /* if not, they go to stderr */
	bool cannot_fail;          /* so a large result is printed straight into its file */
	bool appends;              /* to its file, in one write, rather than replacing it */
	bool prints_interval_json; /* each interval is a line, just as the daemon writes it */
	const char *default_file;  /* with no -o; NULL for stdout */

	/*
	 * A format with `interval` is a stream: it gets each interval, live or stored, and `result`
	 * then prints the totals. Without it, `result` prints all that there is.
	 */
	int (*interval)(struct view *view, const struct interval *interval, struct error *err);
	int (*result)(struct view *view, const struct result *result, struct error *err);
};

/*
 * What is not a Result, such as a comparison or a list, has a table of the formats that can print
 * it, ended by a zeroed row. See output_open_report.
 */
struct printer {
	const struct format *format;
	int (*print)(struct view *view, const void *report, struct error *err);
};

extern const struct format *const format_table[];
extern const size_t format_table_size;

/* NULL means table. */
int format_find(const char *name, const struct format **ret_format, struct error *err);

extern const struct format format_text_table, format_json, format_jsonl, format_csv,
	format_markdown, format_html;
extern const struct format format_cpi, format_radar, format_toplev, format_hyperfine,
	format_bencher, format_github;
extern const struct format format_perf_csv, format_perf_json;
