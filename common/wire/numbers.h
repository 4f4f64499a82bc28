/*
 * A benchmark's runs mostly differ in nothing but their numbers. Such a run can travel as a list of
 * those, which spares the parsing of its names, units, statuses and reasons.
 */
#pragma once

#include "common/model/result.h"
#include "common/wire/json_reader.h"
#include "common/wire/json_writer.h"

/*
 * Whether `run` is `like` but for its numbers and its start. Never if either has parts, intervals
 * or samples.
 */
bool numbers_suffice(const struct run *run, const struct run *like);
/* Write the member "numbers". */
void numbers_encode(struct json_writer *w, const struct run *run);
/* Make a copy of `like`, with no start, that has the member "numbers" of `object` for its own. */
void numbers_decode(struct json_reader *r, struct json_object *object, const struct run *like,
		    struct run *ret_run);
/* About how many bytes that copy takes. */
size_t numbers_copy_size(const struct run *like);
