/* From the names in a table to what the daemon takes: encodings, and formulas over encodings. */
#pragma once

#include "client/source/tables/machine.h"
#include "common/wire/start.h"

/* NAME:MODIFIERS, NAME/TERMS/MODIFIERS or PMU/TERMS/MODIFIERS, where a term may be a name. */
struct spelling {
	char *copy; /* the rest point into it */
	const char *head, *modifiers;
	struct strv terms;
};

/* False for any other form, such as a tracepoint's. */
bool spelling_parse(const char *text, struct spelling *into);
void spelling_clear(struct spelling *spelling);

/*
 * If this is an event of the table, fill `into` with its encoding for each PMU that has it; joined
 * by "+", they are one event. `label` names it in results; NULL makes one up. *ret_row is NULL if
 * there is no such event.
 */
int expand_event(struct machine_tables *tables, const struct spelling *spelling, const char *label,
		 struct strv *into, struct table_row **ret_row, struct error *err);
/*
 * Define a metric, with `modifiers` on its events. Its name is left to the caller. What is wrong
 * with it becomes the formula's reason.
 */
void expand_metric(struct machine_tables *tables, struct table_row *row, const char *modifiers,
		   struct formula_spec *into);
/* Define an event in the unit of its row. */
void expand_scaled_event(const struct table_row *row, const char *event, struct formula_spec *into);
void formula_spec_release(struct formula_spec *formula);
