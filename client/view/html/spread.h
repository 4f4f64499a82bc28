/* Figures of repeated runs: where each run fell, and how sure a change is. */
#pragma once

#include "client/view/layout/grid.h"

#include "client/analysis/change.h"

struct named_observations {
	const char *name;
	const struct observations *observations;
};

struct named_change {
	const char *name;
	const struct change *change;
	const char *detail; /* under the name; may be NULL */
};

/* A lane for each side of one metric, with a dot for each run. Nothing if none has a
 * number. */
void html_spread(FILE *out, const char *metric, const struct named_observations *sides, size_t n);
/*
 * A lane for each change, with its interval: as percentages if `relative`, else as amounts, which
 * must share a unit. Nothing if none is comparable.
 */
void html_changes(FILE *out, const char *title, const struct named_change *changes, size_t n,
		  bool relative);

/* Three cells. The verdict is first, so that a narrow screen shows it. */
void html_add_change(struct grid *grid, const struct change *change);
/* The mean and spread, with "(scaled)" or "(partial)" if need be. The caller frees it. */
char *html_observations_text(const struct observations *observations);
/* The colour of that text. */
enum style html_observations_style(const struct observations *observations);
