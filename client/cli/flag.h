/* A flag is a row: its spellings, its line in --help, and how it sets a field. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "common/base/error.h"

/* Set *field from the flag's values, which last as long as the program. */
typedef int flag_setter(void *field, char *const *values, struct error *err);

struct flag {
	char letter;        /* 0 if it has none */
	const char *name;   /* without the dashes */
	const char *values; /* one word for each value, as in "NAME LIST"; NULL for a switch */
	const char *help;   /* NULL hides it */
	flag_setter *set;
	size_t offset; /* of the field */
};

/* A value like "[=CODES]" counts only when it is attached with "=". Without it, values[0] is NULL.
 */
static inline bool flag_value_is_optional(const struct flag *flag)
{
	return flag->values && flag->values[0] == '[' && flag->values[1] == '=';
}

/* Each is followed by the type of its field. */
flag_setter flag_bool;     /* bool */
flag_setter flag_string;   /* const char *; the last one given wins */
flag_setter flag_strings;  /* struct strv; repeatable */
flag_setter flag_number;   /* uint64_t, 0 or more */
flag_setter flag_positive; /* uint64_t, 1 or more */
flag_setter flag_duration; /* uint64_t nanoseconds, above 0 */
flag_setter flag_interval; /* the same, but a bare number from 50 on is refused */
flag_setter flag_metrics;  /* struct strv; repeatable and comma-separated */
flag_setter flag_pids;     /* struct strv; the same, of numbers above 0, each kept once */
flag_setter flag_tag;      /* struct dict; KEY=VALUE, repeatable */

/* Free what the setters above put into the fields of these rows. */
void flags_clear_fields(const struct flag *flags, void *fields);
