/* The metrics that a machine offers. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

struct offer {
	char *name, *description;
	char *unit, *reason; /* may be NULL */
			     /* From the vendors' tables, or else NULL. */
	char *formula;       /* a metric's formula, an event's encoding or a group's members */
	char *groups;        /* a metric's, between semicolons */
	bool available;
};

struct offers {
	struct offer *items;
	size_t n;
};
