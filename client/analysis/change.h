/* One metric on two sides, and what can be said of the difference. */
#pragma once

#include "client/analysis/statistics.h"

/* One metric over the successful runs of a variant. It owns all that it points to. */
struct observations {
	double *numbers;        /* summary.n of them, in the order of their runs */
	struct summary summary; /* n is 0 if no run has a number */
	bool present;           /* some run has the metric, with a number or not */
	enum status status;     /* the worst; partial if only some runs have a number */
	char *reason;           /* for that status; may be NULL */
	char unit[32];
	enum value_kind kind;
	bool higher_is_better;
	/* How far below the mean the true one may be, since some numbers are upper bounds. */
	double slack;
	/* The standard error of the mean by the values' own account, as from samples; or 0. */
	double error;
	uint32_t error_runs; /* if that is the spread of runs that were not kept, their number */
};

struct observations observations_of(const struct variant *variant, const char *metric);
/* The same for one of its regions. A run that lacks the region has no number. */
struct observations observations_of_region(const struct variant *variant, const char *region,
					   const char *metric);
/* Counted numbers, which are copied, of the same unit and kind as `like`. */
struct observations observations_of_numbers(const double *numbers, size_t n,
					    const struct observations *like);
/* Takes over the series's numbers, and leaves it empty. */
struct observations observations_of_series(struct series *series);
struct observations observations_copy(const struct observations *observations);
struct mean observations_mean(const struct observations *observations);
/* Whether it has numbers, and none is missing or partial. */
bool observations_is_sound(const struct observations *observations);
void observations_clear(struct observations *observations);

enum verdict {
	VERDICT_INCOMPARABLE, /* `problem` says why, and the estimate is meaningless */
	VERDICT_UNTESTED,     /* a single run on a side: a difference, but no interval */
	VERDICT_NO_DIFFERENCE,
	VERDICT_LOWER,
	VERDICT_HIGHER,
};

/* The names in JSON. */
extern const char *const verdict_names[VERDICT_HIGHER + 1];

struct change {
	char *metric;
	struct observations base, new;
	enum verdict verdict;
	struct estimate estimate; /* new - base, in the metric's unit */
	struct estimate relative; /* as a share of the base; infinite where that is or may be 0 */
	char *problem;

	/* What the intervals are made from. `freedom` is 0 if there is no spread to go by. */
	struct mean base_mean, new_mean;
	double freedom;
	/* How many earlier results gave the noise, if base has the means of those; else 0. */
	size_t window;
	size_t since_step; /* how many of those follow a step in their level; 0 without one */
};

struct changes {
	struct change *items;
	size_t n;
};

/* Takes over both sides. */
struct change change_of(const char *metric, struct observations base, struct observations new);
/*
 * The same against n earlier results, oldest first, of which it takes over none. The base is their
 * latest level, and the noise is that between them.
 */
struct change change_of_window(const char *metric, const struct observations *earlier, size_t n,
			       struct observations new);
/* Judge it again, with intervals that miss the truth with this chance instead of RISK. */
void change_judge(struct change *change, double risk);
/* The chance of a difference this large from noise alone. It must have an interval. */
double change_chance(const struct change *change);
/* Whether it shows no difference only because its interval is wide. */
bool change_is_too_noisy(const struct change *change);
/* Make it incomparable, unless it is already. */
void change_refuse(struct change *change, const char *format, ...) PRINTF_LIKE(2);

static inline bool change_has_interval(const struct change *change)
{
	return change->verdict >= VERDICT_NO_DIFFERENCE;
}

/* What a reader should know beside the verdict, or NULL. */
static inline const char *change_remark(const struct change *change)
{
	return change->problem ?: change->new.reason ?: change->base.reason;
}

/* The unit of whichever side has the metric. */
const char *change_unit(const struct change *change);
/* An amount as a share of the base's mean. Infinite if that is 0. */
double change_share(const struct change *change, double amount);
/* Both are false unless the interval excludes zero. They know that a higher IPC is better. */
bool change_is_worse(const struct change *change);
bool change_is_better(const struct change *change);

void change_clear(struct change *change);
/* NULL if there is none for that metric. */
const struct change *changes_find(const struct changes *changes, const char *metric);
void changes_clear(struct changes *changes);
