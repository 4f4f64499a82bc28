/* Numbers as people read them. */
#pragma once

#include "common/model/value.h"

/* Returned by value, so that it can stand in a call to printf. */
struct label {
	char text[64];
};

/* A multiple of a unit, such as ms or MiB. */
struct scale {
	double divisor;
	char suffix[32]; /* empty for a count or a ratio */
};

/* The multiple of `unit` that suits numbers of this size. Counts are not scaled. */
struct scale units_choose(const char *unit, double magnitude);
/* With no suffix: whole numbers in full, as in 1,234,567, and others to about four digits. */
struct label units_plain(double number);
/* The number in a multiple that suits it: "12.34 ms", "1.500 MiB", "1,234,567". */
struct label units_number(double number, const char *unit);
/* Where space is short: counts become "1.23 M". */
struct label units_brief(double number, const char *unit);
/* The same as units_number, or "not counted" or "unsupported". NULL gives "-". */
struct label units_value(const struct value *value);
/* Empty for a counted or unknown value; else "scaled, 57% of the time" or "partial". */
struct label units_status(const struct value *value);
/* To the second, in the user's time zone. */
struct label units_date(const char *rfc3339);
