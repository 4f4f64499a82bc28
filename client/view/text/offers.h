/* The report of events. */
#pragma once

#include "client/analysis/offer.h"
#include "client/view/layout/format.h"

struct offer_list {
	const struct offers *offers;
	bool shows_all; /* the table names what cannot be counted, and does not only count it */
	bool shows_formulas;
	const char *note; /* ends the table; may be NULL */
};

/* Their report is a struct offer_list. */
extern const struct printer offer_printers[];
