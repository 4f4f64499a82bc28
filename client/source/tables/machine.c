#include "client/source/tables/machine.h"

#include <sys/stat.h>

#include "client/source/tables/folder.h"
#include "common/base/alloc.h"
#include "common/base/text.h"

bool machine_tables_exist(const char *named)
{
	AUTO_FREE char *folder = tables_find_folder(named);

	return folder;
}

/* `pmu` is NULL if the CPU's id stands for all its cores. */
static int read_model(struct machine_tables *tables, const char *cpu_id, const char *pmu,
		      struct error *err)
{
	AUTO_FREE char *architecture = NULL, *model = NULL;

	int r = tables_find_model(tables->folder, cpu_id, &architecture, &model, err);
	if (r < 0 || !model)
		return r;
	if (tables->models.n == 0) {
		table_add(&tables->standards, architecture, NULL, NULL);
		table_sort(&tables->standards);
	}
	strv_add_once(&tables->models, "%s", model);
	table_add(&tables->table, model, pmu, &tables->standards);
	return 0;
}

/* Arm's kinds of core have a table each. Intel's share one, whose rows name their PMU. */
static int read_models(struct machine_tables *tables, struct error *err)
{
	const struct description *daemon = &tables->daemon;
	const char *cpu_id = daemon->host->cpu_id;
	bool ids_differ = false;
	int r = 0;

	if (!cpu_id)
		return 0;
	FOREACH(pmu, daemon->pmus, daemon->n_pmus)
		ids_differ |= pmu->is_core && pmu->cpu_id && !streq(pmu->cpu_id, cpu_id);
	if (!ids_differ)
		return read_model(tables, cpu_id, NULL, err);
	FOREACH(pmu, daemon->pmus, daemon->n_pmus)
		if (r == 0 && pmu->is_core && pmu->cpu_id)
			r = read_model(tables, pmu->cpu_id, pmu->name, err);
	return r;
}

int machine_tables_read(struct machine_tables *tables, const char *named, struct error *err)
{
	struct stat status;

	named = tables_named_folder(named);
	if (named && stat(named, &status) < 0) {
		int r = error_errno(err, "cannot read the tables in %s", named);
		return error_advise(err, r, TABLES_COMMAND " fills a folder");
	}
	/* A file holds the user's metrics, which add to the usual folder. */
	if (named && !S_ISDIR(status.st_mode)) {
		table_add(&tables->table, named, NULL, NULL);
		named = streq(named, tables_named_folder(NULL) ?: "") ? "" : NULL;
	}

	tables->folder = tables_find_folder(named);
	if (tables->folder)
		table_add(&tables->table, tables->folder, NULL, NULL);
	int r = tables->folder ? read_models(tables, err) : 0;
	table_sort(&tables->table);
	return r;
}

int machine_tables_fetch(struct machine_tables *tables, struct connection *connection,
			 const char *named, struct error *err)
{
	int r = description_fetch(connection, &tables->daemon, err);

	tables->connection = connection;
	return r < 0 ? r : machine_tables_read(tables, named, err);
}

char *machine_tables_lack(const struct machine_tables *tables)
{
	const char *cpu_id = tables->folder ? tables->daemon.host->cpu_id : NULL;

	if (!tables->folder)
		return xstrdup("the vendors' events and metrics need tables, which " TABLES_COMMAND
			       " fetches");
	if (!cpu_id)
		return xstrdup(
			"the daemon does not say which CPU it has, so no table applies; upgrade it");
	return xasprintf("%s has no table for the CPU %s; " TABLES_COMMAND
			 " SOURCE takes them from a newer Linux",
			 tables->folder, cpu_id);
}

void machine_tables_clear(struct machine_tables *tables)
{
	description_clear(&tables->daemon);
	free(tables->folder);
	strv_clear(&tables->models);
	table_clear(&tables->table);
	table_clear(&tables->standards);
	dict_clear(&tables->latencies);
	dict_clear(&tables->formulas);
}

const struct described_pmu *machine_tables_pmu(const struct machine_tables *tables,
					       const char *name)
{
	FOREACH(pmu, tables->daemon.pmus, tables->daemon.n_pmus) {
		const char *rest = text_after(pmu->name, name);

		if (rest && (!*rest || (!pmu->is_core && !rest[strspn(rest, "_0123456789")])))
			return pmu;
	}
	return NULL;
}

void machine_tables_row_pmus(const struct machine_tables *tables, const struct table_row *row,
			     struct strv *into)
{
	const struct described_pmu *named = row->pmu ? machine_tables_pmu(tables, row->pmu) : NULL;
	bool is_core = !row->pmu || text_after(row->pmu, "cpu_"), has_cores = false;

	FOREACH(pmu, tables->daemon.pmus, tables->daemon.n_pmus) {
		/* With its E-cores turned off, a hybrid CPU has only the PMU "cpu". */
		bool is_lone = streq(pmu->name, "cpu") && streq(row->pmu ?: "", "cpu_core");

		has_cores |= pmu->is_core;
		if (is_core && pmu->is_core && (!row->pmu || pmu == named || is_lone))
			strv_add(into, pmu->name);
	}
	/* The daemon explains a PMU that is missing. */
	if (!is_core || !has_cores)
		strv_add(into, row->pmu ?: "cpu");
}

bool machine_tables_has_metric(const struct machine_tables *tables, const struct table_row *row)
{
	SCOPED(strv) struct strv pmus = { 0 };
	size_t n;

	for (const struct table_row *earlier = table_find(&tables->table, row->name, &n);
	     earlier < row; earlier++)
		if (earlier->is_metric && (!earlier->pmu || streq(earlier->pmu, row->pmu ?: "")))
			return false;
	if (row->is_metric)
		machine_tables_row_pmus(tables, row, &pmus);
	return pmus.n > 0;
}

char *machine_tables_metric_name(const struct machine_tables *tables, const struct table_row *row,
				 const char *pmu, const char *modifiers)
{
	size_t n;
	const struct table_row *rows = table_find(&tables->table, row->name, &n);

	FOREACH(other, rows, n)
		if (other != row && machine_tables_has_metric(tables, other))
			pmu = row->pmu;
	if (pmu)
		return xasprintf("%s/%s/%s", pmu, row->name, modifiers);
	return xasprintf("%s%s%s", row->name, modifiers[0] ? ":" : "", modifiers);
}
