/* Lists of sessions, results and metrics. */
#pragma once

#include "client/analysis/offer.h"
#include "client/view/layout/output.h"

enum listing_format {
	LISTING_TABLE,
	LISTING_MARKDOWN,
	LISTING_CSV,
	LISTING_JSON,
};

struct listing {
	enum listing_format format;
	struct output *output;
};

/* A NULL format is the table, and a NULL path stdout. */
int listing_open(struct listing *listing, const char *format, const char *path, struct error *err);
void listing_clear(struct listing *listing);

/* Both print and commit. JSON is an array of the interface's Entry or Metric. */
int listing_print_entries(struct listing *listing, const struct entries *entries,
			  struct error *err);
/* The table leaves out what is not available, and counts it by reason, unless `all`. */
int listing_print_offers(struct listing *listing, const struct offers *offers, bool all,
			 struct error *err);
