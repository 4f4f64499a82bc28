#include "client/source/callstats/table.h"

#include <math.h>

#include "client/source/import/lines.h"
#include "common/base/clock.h"
#include "common/base/parse.h"
#include "common/base/text.h"

#define LONGEST_MS 1e15
#define BLANKS " \t"

struct reader {
	struct ledger *ledger;
	const char *file;
	struct lines *lines;
	size_t n_tables;
	bool in_table;
	double count; /* of the current table's rows */
};

/* Cut the last word off a trimmed line. */
static char *pop_word(char *line)
{
	char *word = line + strlen(line);

	while (word > line && !strchr(BLANKS, word[-1]))
		word--;
	if (word == line)
		return NULL;
	for (char *end = word; end > line && strchr(BLANKS, end[-1]);)
		*--end = '\0';
	return word;
}

static bool cut_suffix(char *word, const char *suffix)
{
	size_t length = word ? strlen(word) : 0;

	if (length <= strlen(suffix) || !streq(word + length - strlen(suffix), suffix))
		return false;
	word[length - strlen(suffix)] = '\0';
	return true;
}

/* V8 prints two decimals, so a comma before two digits can only be a decimal mark. */
static bool parse_milliseconds(const char *word, double *ret_ns)
{
	const char *comma = word ? strchr(word, ',') : NULL;
	bool is_negative = word && word[0] == '-';
	double ms;
	const char *end = number_scan(is_negative ? word + 1 : word,
				      comma && strspn(comma + 1, DIGITS) == 2 ? "," : ".", &ms);

	if (!end || !streq(end, "ms") || ms > LONGEST_MS)
		return false;
	*ret_ns = round((is_negative ? -ms : ms) * NS_PER_MS);
	return true;
}

/* "NAME 97.79ms 28.82% 6 0.01%", from the right, since a name can hold spaces. Leaves the name. */
static bool parse_row(char *line, struct calls *ret_calls)
{
	uint64_t count;

	if (!cut_suffix(pop_word(line), "%") || parse_u64(pop_word(line) ?: "", &count) < 0)
		return false;
	ret_calls->count = (double)count;
	return cut_suffix(pop_word(line), "%") &&
	       parse_milliseconds(pop_word(line), &ret_calls->duration_ns);
}

static void note_cut(struct reader *reader)
{
	reader->ledger->gap = "the table is cut short";
	strv_add_once(&reader->ledger->warnings,
		      "%s: a table has no Total row, so it is cut short; using its complete rows",
		      reader->file);
}

static void end_table(struct reader *reader, double total_count)
{
	reader->in_table = false;
	if (reader->count == total_count)
		return;
	reader->ledger->gap = "the table's rows do not add up to its total";
	strv_add_once(&reader->ledger->warnings,
		      "%s: the rows count %.0f calls, but the Total in line %zu says %.0f",
		      reader->file, reader->count, reader->lines->number, total_count);
}

static int read_line(struct reader *reader, char *line, struct error *err)
{
	bool looks_like_row = strstr(line, "ms") && strchr(line, '%');
	struct calls row;

	if (strstr(line, STATS_TABLE_TITLE)) {
		if (reader->in_table)
			note_cut(reader);
		reader->in_table = true;
		reader->n_tables++;
		reader->count = 0;
		return 0;
	}
	if (!reader->in_table || !line[strspn(line, "=-")])
		return 0;
	if (!parse_row(line, &row)) {
		if (!reader->lines->is_cut && !looks_like_row)
			lines_pass_over(reader->lines);
		if (reader->lines->is_cut || !looks_like_row)
			return 0;
		error_fill(err, ERROR_LOCAL, "", "line %zu is not a row of V8's table",
			   reader->lines->number);
		return error_advise(err, -EBADMSG,
				    "a row reads like \"JS_Execution 46.77ms 22.18%% 184 0.12%%\"");
	}
	if (streq(line, "Total")) {
		end_table(reader, row.count);
		return 0;
	}

	struct calls *calls = ledger_pending(reader->ledger, line, strlen(line), err);
	if (!calls)
		return error_prefix(err, -EBADMSG, "line %zu", reader->lines->number);
	*calls = row;
	ledger_commit(reader->ledger);
	reader->count += row.count;
	return 0;
}

int stats_table_read(struct input *input, struct ledger *ledger, struct error *err)
{
	SCOPED(lines) struct lines lines = { .input = input };
	struct reader reader = { .ledger = ledger, .file = input_name(input), .lines = &lines };
	int r;

	while ((r = lines_next(&lines, err)) > 0) {
		lines_plain_spaces(&lines);
		r = read_line(&reader, text_trim(lines.line.data), err);
		if (r < 0)
			return r;
	}
	if (reader.n_tables == 0 && (r == 0 || r == -E2BIG))
		return -ENOMSG;
	if (r < 0)
		return r;
	if (!ledger->has_calls) {
		error_fill(err, ERROR_LOCAL, "", "V8's table of runtime call stats has no rows");
		return error_advise(err, -ENODATA, "let the program run to its end");
	}
	if (reader.in_table)
		note_cut(&reader);
	if (reader.n_tables > 1)
		strv_add_once(&ledger->warnings, "%s: its %zu tables were added up as one run",
			      reader.file, reader.n_tables);
	lines_warn(&lines, "V8's rows", &ledger->warnings);
	input_warn_if_truncated(input, &ledger->warnings);
	return 0;
}
