/* The words for a change and a judgement, the same in every format. */
#pragma once

#include "client/analysis/comparison.h"
#include "client/analysis/history.h"
#include "client/view/layout/grid.h"
#include "client/view/layout/units.h"

/* A number in a fixed multiple of its unit, or with `scale` NULL in the one that suits it. */
struct label text_of_number(double number, const char *unit, const struct scale *scale);
/* Two numbers with one unit and the same decimals: "9.80 … 12.45 ms". */
struct label text_of_two(double first, const char *between, double second, const char *unit,
			 const struct scale *scale);
/* "12.30 ± 0.45 ms", a lone number for one run, or why there is none. */
struct label text_of_observations(const struct observations *observations,
				  const struct scale *scale);
/* A signed amount in the metric's unit: "+1.2 ms". */
struct label text_of_amount(const struct change *change, double amount, const struct scale *scale);
/* The same as a signed percentage, unless the base is 0. */
struct label text_of_share(const struct change *change, double amount, const struct scale *scale);
/* "[+1.0%, +3.2%]", or empty if there is no interval. */
struct label text_of_interval(const struct change *change, const struct scale *scale);
/* "no difference", "too noisy to tell", "slower", "lower", "single run" and so on. */
const char *text_of_verdict(const struct change *change);
enum style style_of_change(const struct change *change);

/* One cell: text_of_observations, and the status unless it is counted. */
void grid_add_observations(struct grid *grid, const struct observations *observations,
			   const struct scale *scale);
/* Three cells: the percentage, its interval and the verdict. */
void grid_add_change(struct grid *grid, const struct change *change, const struct scale *scale);

enum style style_of_outcome(enum outcome outcome);

/* The caller frees each of these texts. */

/* One sentence that starts with the metric's name. */
char *text_of_judgement(const struct judgement *judgement);
/* The outcome, the benchmark if there are several, and that sentence. */
char *comparison_describe_judgement(const struct comparison *comparison, const struct pair *pair,
				    const struct judgement *judgement);
/* "Gate: failed (1 failed, 9 passed)". */
char *text_of_outcome(const struct comparison *comparison);
/* Which top-down category gained most slots. NULL if there are no slots to compare. */
char *text_of_slots(const struct pair *pair);
/* Which variant is fastest, and how sure that is; or NULL. `names`, if given, stand for them. */
char *text_of_ranking(const struct result *result, const struct strv *names);
/* "commit abc123", or else the result's id or date. */
char *text_of_point(const struct trend_point *point);
/* "rose 33% at commit abc123". */
char *text_of_step(const struct trend *trend, const struct trend_step *step);
