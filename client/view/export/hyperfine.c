#include "client/view/export/hyperfine_export.h"

const struct format format_hyperfine = {
	.name = "hyperfine",
	.summary = "The JSON of hyperfine --export-json",
	.result = hyperfine_export_json,
};
