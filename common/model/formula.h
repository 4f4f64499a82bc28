/*
 * Formulas in the grammar of perf's MetricExpr. From loosest to tightest: `A if C else B`, |, ^, &,
 * < and >, + and -, * / and %, unary minus; the functions are min, max and d_ratio.
 *
 * Unlike in perf, an unknown value (NAN) stays unknown through every operator, and d_ratio of a
 * zero divisor is unknown and not 0. A parsed formula never changes, so threads may share it.
 */
#pragma once

#include "common/base/buffer.h"
#include "common/base/cleanup.h"
#include "common/base/error.h"
#include "common/base/strv.h"

/* Written out over encodings, the longest metric in Linux 6.12 takes half of this. */
#define FORMULA_MAX_LENGTH 524288
#define FORMULA_MAX_DEPTH 256 /* of parentheses, and of operators applied one to another */

struct formula;

/* -EINVAL for a wrong form, -E2BIG beyond a limit. */
int formula_parse(const char *text, struct formula **ret_formula, struct error *err);
void formula_free(struct formula *formula);
DEFINE_AUTO(formula)

/*
 * Add each name that `into` lacks, unescaped: pmu@a\,b@ is pmu/a,b/. A constant keeps its '#'. The
 * questions has_event(e), source_count(e), aggr_nr(e) and strcmp_cpuid_str(id) are constants too,
 * with names such as "#has_event(e)".
 */
void formula_names(const struct formula *formula, struct strv *into);

/* A name's value, or NAN. It is called only for names in branches that are taken. */
typedef double formula_lookup(void *userdata, const char *name);
/* NAN if an input is unknown, or after a division by zero or an overflow. */
double formula_evaluate(const struct formula *formula, formula_lookup *lookup, void *userdata);

/* Append a name that is not empty, escaped so that it parses back as itself. */
void formula_append_name(struct buffer *text, const char *name);

/* Append what stands for `name`: another name, or a formula in parentheses. 0 or an errno. */
typedef int formula_replace(void *userdata, const char *name, struct buffer *text);
/*
 * Append the formula's text, with no more parentheses than it needs. A name whose value `constants`
 * knows becomes that number, and a condition that they settle leaves only its live branch. The
 * other names go through `replace`, whose first failure is returned. Either function may be NULL.
 */
int formula_rewrite(const struct formula *formula, formula_lookup *constants,
		    formula_replace *replace, void *userdata, struct buffer *text);
