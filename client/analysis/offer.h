/* The metrics that a machine offers. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

struct offer {
	char *name, *description;
	char *unit, *reason;    /* may be NULL */
	char *formula, *groups; /* of a vendor's metric, as its table has them; else NULL */
	bool available;
};

struct offers {
	struct offer *items;
	size_t n;
};
