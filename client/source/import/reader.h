/* What the readers of the kinds of file have in common. */
#pragma once

#include "client/source/import/import.h"
#include "common/wire/json_reader.h"

#define IMPORT_MAX_LINE ((size_t)64 * 1024)
#define IMPORT_MAX_CONTAINERS 200000 /* that json-c gets at once */
#define RADAR_MARKER "radar::measurement="
#define ADVICE_RECORD_COUNTS                                                                       \
	"record counts with: perf stat record -e cycles,instructions -- COMMAND"
#define ADVICE_RECORD_SAMPLES                                                                      \
	"record samples with: perf record -W -c 1003 -e EVENT:pp; "                                \
	"perfmonctl retlat --dry-run lists the events"

struct import_job {
	struct input *input;
	const struct import_options *options;
	struct result *result; /* starts empty; a reader fills it, or replaces it */
};

/* Reads the input from its start. The caller puts the file's name before an error. */
typedef int import_reader(struct import_job *job, struct error *err);

import_reader read_perf_data, read_stat_text, read_hyperfine;
import_reader read_radar_lines, read_radar_log, read_result_document, read_result_lines;

/*
 * Look at the first bytes, and pass over any text before a JSON document. For a file of another
 * kind, the error says which it is.
 */
int detect_reader(struct input *input, import_reader **ret_reader, struct error *err);

/* Add a run to the one variant, which is named after the file. */
static inline struct run *import_add_run(struct import_job *job)
{
	if (job->result->n_variants == 0)
		result_add_variant(job->result, input_name(job->input));
	return variant_add_run(&job->result->variants[0], END_IMPORTED);
}

#define import_warn(job, format, ...)                                                              \
	strv_add_once(&(job)->result->warnings, "%s: " format, input_name((job)->input),           \
		      ##__VA_ARGS__)
