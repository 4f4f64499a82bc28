/* A benchmark for people: every variant against its base, and a sentence that ranks them. */
#pragma once

#include "client/view/layout/format.h"
#include "client/view/layout/units.h"

struct variants_layout {
	bool markdown;
	const struct scale *time_scale; /* fixes the unit of times, unless it is NULL */
	bool by_time;                   /* the fastest comes first */
	/* Only wall-clock and, as far as 20 lines allow, those in `asked` get whole tables. */
	bool brief;
	const struct strv *asked; /* may be NULL */
};

/* Prints all but the result's id, tags and warnings. With one variant, each metric is a row. */
void variants_print_as(const struct view *view, const struct result *result,
		       const struct variants_layout *layout);
/* The same in full. */
void variants_print(const struct view *view, const struct result *result, bool markdown,
		    const struct scale *time_scale);
