#include "client/source/callstats/table.h"

#include <math.h>

#include "common/base/clock.h"
#include "common/base/parse.h"
#include "common/base/text.h"

#define LONGEST_LINE ((size_t)1 << 20)
#define BLANKS " \t"
#define NO_BREAK_SPACE "\xc2\xa0"
#define LARGEST_NUMBER 1e15

struct reader {
	struct ledger *ledger;
	const char *file;
	size_t line_number, n_tables;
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
static bool parse_milliseconds(char *word, double *ret_ns)
{
	double ms;

	if (!cut_suffix(word, "ms"))
		return false;

	char *comma = strchr(word, ',');
	if (comma && strlen(comma) == 3)
		*comma = '.';
	if (parse_double(word, &ms) < 0 || fabs(ms) > LARGEST_NUMBER)
		return false;
	*ret_ns = round(ms * NS_PER_MS);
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
		      reader->file, reader->count, reader->line_number, total_count);
}

static int read_line(struct reader *reader, char *line, bool is_whole, struct error *err)
{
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
		if (!is_whole)
			return 0;
		error_fill(err, ERROR_LOCAL, "", "line %zu is not a row of V8's table",
			   reader->line_number);
		return error_advise(err, -EBADMSG,
				    "a row reads like \"JS_Execution 46.77ms 22.18%% 184 0.12%%\"");
	}
	if (streq(line, "Total")) {
		end_table(reader, row.count);
		return 0;
	}

	struct calls *calls = ledger_pending(reader->ledger, line, strlen(line), err);
	if (!calls)
		return error_prefix(err, -EBADMSG, "line %zu", reader->line_number);
	*calls = row;
	ledger_commit(reader->ledger);
	reader->count += row.count;
	return 0;
}

/* Text that was copied from a web page or a mail may have no-break spaces. */
static char *tidy(char *line)
{
	char *to = line;

	for (const char *c = line; *c;) {
		const char *rest = text_after(c, NO_BREAK_SPACE);

		*to++ = (char)(rest ? ' ' : *c);
		c = rest ?: c + 1;
	}
	*to = '\0';
	return text_trim(line);
}

int stats_table_read(struct input *input, struct ledger *ledger, struct error *err)
{
	struct reader reader = { .ledger = ledger, .file = input_name(input) };
	SCOPED(buffer) struct buffer line = { 0 };
	int r;

	while ((r = input_read_line(input, LONGEST_LINE, &line, err)) > 0) {
		reader.line_number++;
		if (line.size > 0)
			r = read_line(&reader, tidy(line.data), r != INPUT_LINE_UNENDED, err);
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
	input_warn_if_truncated(input, &ledger->warnings);
	return 0;
}
