/* The tables of one machine: those of its CPU, and the user's own metrics. */
#pragma once

#include "client/source/daemon/describe.h"
#include "client/source/tables/table.h"

/* Zeroed, it is empty. */
struct machine_tables {
	struct description daemon;
	char *folder;       /* NULL if no tables are installed */
	struct strv models; /* the folders that belong to the CPU */
	struct table table, standards;
	struct connection *connection; /* borrowed, for has_event(); may be NULL */
	bool counts_all_cpus;          /* for #core_wide */
	struct dict latencies; /* for EVENT:R, as numbers by the events' names in upper case */
	struct dict formulas;  /* the metrics that are expanded already */
};

/* Whether there is anything to read. `named` is the user's folder or file, or NULL. */
bool machine_tables_exist(const char *named);
/* Read what suits tables->daemon, which the caller has filled. */
int machine_tables_read(struct machine_tables *tables, const char *named, struct error *err);
/* Ask the daemon for its description, and then read. */
int machine_tables_fetch(struct machine_tables *tables, struct connection *connection,
			 const char *named, struct error *err);
/* Why there is no table for the CPU, and what to do. The caller frees it. */
char *machine_tables_lack(const struct machine_tables *tables);
void machine_tables_clear(struct machine_tables *tables);

/* The machine's PMU of this name, or the first of its numbered boxes; or NULL. */
const struct described_pmu *machine_tables_pmu(const struct machine_tables *tables,
					       const char *name);
/* Append the PMUs that count an event of the table. None, for a kind of core that is absent. */
void machine_tables_row_pmus(const struct machine_tables *tables, const struct table_row *row,
			     struct strv *into);
/* Whether the row is a metric that suits the machine's cores, and that no earlier row overrides. */
bool machine_tables_has_metric(const struct machine_tables *tables, const struct table_row *row);
/*
 * A metric's name in results, which the caller frees. It is PMU/NAME/ if `pmu` was asked for, or if
 * another kind of core has a metric of that name.
 */
char *machine_tables_metric_name(const struct machine_tables *tables, const struct table_row *row,
				 const char *pmu, const char *modifiers);
