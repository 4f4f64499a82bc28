#include "client/cli/verb.h"
#include "client/source/tables/folder.h"
#include "client/source/tables/install.h"
#include "client/source/tables/machine.h"
#include "client/view/layout/grid.h"
#include "client/view/layout/output.h"
#include "common/base/log.h"
#include "common/base/text.h"

static int install_tables(const struct invocation *call, struct error *err)
{
	AUTO_FREE char *folder = tables_own_folder(call->shared.tables);

	if (call->shared.address.host)
		return usage_error(call, err, "tables are read on this machine, even with -H");
	if (!folder)
		return usage_error(call, err, "$HOME is not set: name a folder with --tables");

	int r = tables_install(call->args.n > 1 ? call->args.items[1] : NULL, folder, err);
	if (r == 0)
		log_notice("the tables are in %s", folder);
	return r;
}

static void add_fact(struct grid *grid, const char *title, const char *text)
{
	if (!text)
		return;
	grid_add_row(grid);
	grid_add(grid, STYLE_BOLD, "%s", title);
	grid_add(grid, STYLE_PLAIN, "%s", text);
}

static int show_tables(const struct invocation *call, struct error *err)
{
	SCOPED(machine_tables) struct machine_tables tables = { 0 };
	SCOPED(grid) struct grid grid = { 0 };
	AUTO(connection) struct connection *connection = NULL;
	AUTO(output) struct output *output = NULL;
	size_t n_metrics = 0;
	char size[64];

	int r = address_connect(&call->shared.address, 0, &connection, err);
	if (r == 0)
		r = machine_tables_fetch(&tables, connection, call->shared.tables, err);
	if (r == 0)
		r = output_open(NULL, stdout, OUTPUT_REPLACE, &output, err);
	if (r < 0)
		return r;

	AUTO_FREE char *origin = tables.folder ? tables_origin(tables.folder) : NULL;
	AUTO_FREE char *lack = tables.models.n == 0 ? machine_tables_lack(&tables) : NULL;
	FOREACH(row, tables.table.rows, tables.table.n_rows)
		n_metrics += row->is_metric;
	snprintf(size, sizeof(size), "%zu events, %zu metrics", tables.table.n_rows - n_metrics,
		 n_metrics);
	table_check(&tables.table);

	add_fact(&grid, "cpu", tables.daemon.host->cpu_id);
	add_fact(&grid, "folder", tables.folder);
	add_fact(&grid, "origin", origin);
	FOREACH(model, tables.models.items, tables.models.n)
		add_fact(&grid, "table", *model);
	add_fact(&grid, "size", size);
	add_fact(&grid, "note", lack);
	FOREACH(problem, tables.table.problems.items, tables.table.problems.n)
		add_fact(&grid, "problem", *problem);
	grid_print(&grid, output_view(output));
	return output_commit(output, err) ?: tables.table.problems.n > 0 ? EXIT_TROUBLE : 0;
}

static int tables_run(struct invocation *call, struct error *err)
{
	if (call->args.n == 0)
		return show_tables(call, err);
	if (call->args.n > 2 || !streq(call->args.items[0], "install"))
		return usage_error(call, err, "expected \"install\" and at most one source");
	return install_tables(call, err);
}

const struct verb verb_tables = {
	.name = "tables",
	.usage = "[--tables DIR]\n"
		 "install [--tables DIR] [SOURCE]",
	.summary = "Install or check the vendors' tables of events and metrics",
	.description =
		"SOURCE is a source tree of Linux, a tarball or a Debian package. Without one, the newest\n"
		"linux-source package that apt knows is downloaded. None of this needs root.",
	.examples = "perfmonctl tables install\n"
		    "perfmonctl tables install linux-6.12.tar.xz\n"
		    "perfmonctl tables",
	.shared = SHARED_DAEMON | SHARED_TABLES,
	.run = tables_run,
};
