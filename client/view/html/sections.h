/* The sections that pages are made of. Each prints nothing if there is nothing of its kind. */
#pragma once

#include "client/analysis/change.h"
#include "client/view/layout/format.h"

/* Of one run, each under a heading of its own. */
void html_timeline(FILE *out, const struct run *run);
void html_heat_maps(FILE *out, const struct run *run);
void html_parts(FILE *out, const struct run *run);
void html_latencies(FILE *out, const struct run *run);

/* Time per group and per row, of a variant that has rows. */
int html_rows(FILE *out, const struct variant *variant, struct error *err);

/* "CPU 3", "gzip (1234)" and so on; any of the three may be absent. The caller frees it. */
char *html_part_name(int cpu, int thread, const char *name);
/* What to call parts like this one: "CPU", "thread" or "part". */
const char *html_part_kind(const struct part *part);
/* How busy a part was, to rank it by: its first time but wall-clock, or else its first count. */
const struct value *html_part_activity(const struct part *part);
