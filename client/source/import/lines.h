/* What the readers of text share: its lines, other programs' output among them, and its numbers. */
#pragma once

#include "client/source/import/input.h"

#define DIGITS "0123456789"
#define LARGEST_NUMBER 1.8e19 /* fits 64 bits */

/* Set `input`, and leave the rest zero. */
struct lines {
	struct input *input;
	struct buffer line;
	size_t number; /* of the current line, from 1 */
	bool is_cut;   /* it is the last, and has no newline */
	size_t n_foreign, first_foreign;
};

/* Go to the next line that is not blank. 1 if there is one, 0 at the end. */
int lines_next(struct lines *lines, struct error *err);
/* Make the line's no-break and thin spaces plain ones, as in text from a web page or a locale. */
void lines_plain_spaces(struct lines *lines);
/* Note that the line, or its start, is another program's. */
void lines_pass_over(struct lines *lines);
/* If there were such lines, add a warning. `ours` is, for example, "perf's counts". */
void lines_warn(const struct lines *lines, const char *ours, struct strv *warnings);
void lines_clear(struct lines *lines);

/*
 * Read digits, and then perhaps one of the decimal `marks` and more digits. Gives the end of the
 * number, or NULL if there is none or `at` is NULL.
 */
const char *number_scan(const char *at, const char *marks, double *ret_number);
