/* The model as JSON. decode.h is its inverse. */
#pragma once

#include "common/model/result.h"
#include "common/wire/json_writer.h"

enum encode_flags {
	ENCODE_INTERVALS = 1 << 0,
	ENCODE_SUMMARY = 1 << 1,
	ENCODE_NO_RUNS = 1 << 2, /* for the first piece of a result, whose runs follow */
	ENCODE_WHOLE = ENCODE_INTERVALS | ENCODE_SUMMARY,
};

void encode_result(struct json_writer *w, const char *key, const struct result *result,
		   unsigned flags);
void encode_run(struct json_writer *w, const char *key, const struct run *run, unsigned flags);
void encode_interval(struct json_writer *w, const char *key, const struct interval *interval);
void encode_part(struct json_writer *w, const struct part *part);
void encode_metrics(struct json_writer *w, const char *key, const struct metrics *metrics);
void encode_host(struct json_writer *w, const char *key, const struct host *host);
void encode_entries(struct json_writer *w, const char *key, const struct entries *entries);
