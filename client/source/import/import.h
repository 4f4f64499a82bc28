/* Make a Result from a file: one of ours, or another tool's. */
#pragma once

#include "client/source/import/input.h"
#include "common/base/error.h"
#include "common/model/result.h"

enum import_purpose {
	IMPORT_ANYTHING,
	IMPORT_COUNTS,  /* refuse a file of samples */
	IMPORT_SAMPLES, /* refuse perf stat's files */
};

/* Zeroed, it reads all that a file holds into the result. */
struct import_options {
	enum import_purpose purpose;
	bool no_intervals;
	/* Whose latency events raw encodings stand for. NULL: the CPU that the file names. */
	const struct retlat_model *model;

	/* Gets each of perf stat's intervals as it is read. The result then keeps none of them. */
	int (*on_interval)(void *context, size_t run, const struct interval *interval,
			   struct error *err);
	/* Gets each of perf record's samples, in the file's order and on perf's clock. */
	int (*on_sample)(void *context, const char *event, const struct sample *sample,
			 struct error *err);
	void *context;
};

/* The kind of file is detected from its content. "-" is standard input. */
int import_file(const char *path, struct result **ret_result, struct error *err);
int import_file_with(const char *path, const struct import_options *options,
		     struct result **ret_result, struct error *err);
/* One result with the variants of all these files, of which there is at least one. */
int import_files(const struct strv *paths, const struct import_options *options,
		 struct result **ret_result, struct error *err);
