#include "client/view/layout/format.h"

#include "common/base/text.h"

const struct format *const format_table[] = {
	&format_text_table, &format_json,   &format_jsonl,    &format_csv,       &format_markdown,
	&format_html,       &format_cpi,    &format_radar,    &format_toplev,    &format_hyperfine,
	&format_bencher,    &format_github, &format_perf_csv, &format_perf_json,
};
const size_t format_table_size = ARRAY_SIZE(format_table);

int format_find(const char *name, const struct format **ret_format, struct error *err)
{
	struct suggestion suggestion = { .word = name ?: "table" };

	FOREACH(format, format_table, format_table_size) {
		if (streq((*format)->name, suggestion.word)) {
			*ret_format = *format;
			return 0;
		}
		suggestion_offer(&suggestion, (*format)->name);
	}
	error_fill(err, ERROR_LOCAL, "", "unknown format \"%s\"", suggestion.word);
	if (suggestion.best[0])
		return error_advise(err, -EINVAL, "did you mean \"%s\"?", suggestion.best);
	return error_advise(err, -EINVAL, "perfmonctl --help lists the formats");
}
