/* A file of events and metrics, with every row of it asked for by name. */
#include "client/source/tables/vendor.h"
#include "common/base/alloc.h"
#include "common/model/formula.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	SCOPED(machine_tables) struct machine_tables tables = { .daemon.host = NEW(struct host) };
	struct buffer text = { 0 };

	buffer_append(&text, data, size);
	table_add_text(&tables.table, "input", &text, NULL, NULL);
	table_sort(&tables.table);
	FOREACH(row, tables.table.rows, tables.table.n_rows) {
		SCOPED(start_spec) struct start_spec spec = { 0 };
		struct error err;

		strv_add(&spec.metrics, row->name);
		vendor_rewrite(&tables, &spec, &err);
		FOREACH(defined, spec.formulas, spec.n_formulas) {
			AUTO(formula) struct formula *formula = NULL;

			if (!defined->reason &&
			    formula_parse(defined->formula, &formula, &err) == -EINVAL)
				abort();
		}
	}
	return 0;
}
