/* Tells the kinds of file apart by their first bytes. */
#include "client/source/callstats/callstats.h"
#include "client/source/import/reader.h"
#include "client/source/import/stat_row.h"
#include "common/base/alloc.h"
#include "common/base/text.h"

#define MAGIC_SIZE 8
/* Up to here the head grows as the data arrives, so that a live pipe is not kept waiting. */
#define EAGER_HEAD 4096
#define LARGEST_HEAD ((size_t)1 << 20)
#define WHITE " \t\r\n"

#define ADVICE_KINDS                                                                               \
	"import reads perf.data, perf stat's output, hyperfine's JSON, radar lines, V8 traces, "   \
	"and its own json and jsonl"
#define ALTERED "about perf's events, but no line is as perf stat prints it"
#define ADVICE_ALTERED "import it as perf wrote it: a spreadsheet adds quotes and changes numbers"
#define METRICS_ONLY "perf stat's metrics alone, without the counts behind them"
#define ADVICE_COUNTS "record again without --metric-only or --topdown"
#define GOOGLE_BENCHMARK "a report by Google Benchmark, which is not read"
#define ADVICE_UNPACK "unpack it first; only gzip and zstd are read directly"

/* A file that we know, but do not read. */
struct stranger {
	const char *sign;
	bool at_start;
	const char *what, *advice;
};

static const struct stranger strangers[] = {
	{ "\3757zXZ", true, "compressed with xz", ADVICE_UNPACK },
	{ "BZh", true, "compressed with bzip2", ADVICE_UNPACK },
	{ "PK\3\4", true, "a zip archive or a spreadsheet", ADVICE_KINDS },
	{ "\177ELF", true, "a program", "measure it with perfmonctl run" },
	{ "PERFFILE", true, "in the first perf.data format", "record it again with a newer perf" },
	{ "command,mean,stddev", true, "hyperfine's CSV, which lacks the runs",
	  "export with --export-json" },
	{ "retiring", false, METRICS_ONLY, ADVICE_COUNTS },
	{ "insn per cycle", false, METRICS_ONLY, ADVICE_COUNTS },
	{ "\"metric-value\"", false, METRICS_ONLY, ADVICE_COUNTS },
	{ "name,iterations,real_time", false, GOOGLE_BENCHMARK, ADVICE_KINDS },
	{ "task-clock", false, ALTERED, ADVICE_ALTERED },
	{ "instructions", false, ALTERED, ADVICE_ALTERED },
};

static int read_callstats(struct import_job *job, struct error *err)
{
	struct result *result;

	if (job->options->purpose != IMPORT_ANYTHING) {
		error_fill(err, ERROR_LOCAL, "",
			   "is a trace or other JSON, not a recording by perf");
		return error_advise(err, -EINVAL,
				    job->options->purpose == IMPORT_COUNTS ? ADVICE_RECORD_COUNTS
									   : ADVICE_RECORD_SAMPLES);
	}

	int r = callstats_import(job->input, &result, err);
	if (r < 0)
		return r;
	result_free(job->result);
	job->result = result;
	return 0;
}

/* A trace may start with any amount of metadata, so only its reader can tell. */
static int read_other_json(struct import_job *job, struct error *err)
{
	int r = read_callstats(job, err);

	return r == -EBADMSG ? error_advise(err, r, ADVICE_KINDS) : r;
}

static int refuse_latency_table(struct import_job *job, struct error *err)
{
	error_fill(err, ERROR_LOCAL, "",
		   "is a table of retirement latencies, which lacks the samples");
	return error_advise(err, -EINVAL, "toplev reads it, with --ret-latency");
}

static int refuse_google_benchmark(struct import_job *job, struct error *err)
{
	error_fill(err, ERROR_LOCAL, "", "is " GOOGLE_BENCHMARK);
	return error_advise(err, -EINVAL, "measure its program with perfmonctl bench");
}

/* The members that an object of each kind can start with, even after its keys were sorted. */
static const struct {
	const char *key;
	char value_starts; /* 0 for anything */
	import_reader *reader;
} first_members[] = {
	{ "schema", 0, read_result_document },
	{ "createdAt", 0, read_result_document },
	{ "id", 0, read_result_document },
	{ "origin", 0, read_result_document },
	{ "host", '{', read_result_document },
	{ "userOnly", 0, read_result_document },
	{ "tags", '{', read_result_document },
	{ "variants", 0, read_result_document },
	{ "warnings", 0, read_result_document },
	{ "interval", '{', read_result_lines },
	{ "result", '{', read_result_lines },
	{ "results", '[', read_hyperfine },
	{ "metric", '"', read_radar_lines },
	{ "Data", '{', refuse_latency_table },
	{ "Platform", '{', refuse_latency_table },
	{ "context", '{', refuse_google_benchmark },
	{ "benchmarks", '[', refuse_google_benchmark },
};

static const char *after_white(const char *text, const char *expected)
{
	return text ? text_after(text + strspn(text, WHITE), expected) : NULL;
}

static import_reader *by_first_member(const char *head)
{
	const char *key = after_white(after_white(head, "{"), "\"");

	FOREACH(member, first_members, key ? ARRAY_SIZE(first_members) : 0) {
		const char *value =
			after_white(after_white(text_after(key, member->key), "\""), ":");

		if (value &&
		    (!member->value_starts || value[strspn(value, WHITE)] == member->value_starts))
			return member->reader;
	}
	return NULL;
}

static import_reader *by_line(const char *line)
{
	char separator[SEPARATOR_SIZE];

	if (strstr(line, RADAR_MARKER))
		return read_radar_log;
	if (strchr(line, '{') && strstr(line, "\"metric\"") && strstr(line, "\"value\""))
		return read_radar_lines;
	if (strstr(line, "\"counter-value\"") || stat_row_starts_table(line) ||
	    stat_row_find_separator(line, separator))
		return read_stat_text;
	return NULL;
}

/* Other output may precede the first line that tells. */
static import_reader *by_lines(const char *head, size_t size, bool at_end)
{
	for (const char *end; size > 0; size -= (size_t)(end + 1 - head), head = end + 1) {
		end = memchr(head, '\n', size);
		if (!end && !at_end)
			break;

		size_t length = end ? (size_t)(end - head) : size;
		AUTO_FREE char *line = xstrndup(head, MIN(length, IMPORT_MAX_LINE));
		text_trim(line);

		import_reader *reader = length < IMPORT_MAX_LINE ? by_line(line) : NULL;
		if (reader || !end)
			return reader;
	}
	return NULL;
}

static import_reader *recognize(const char *head, size_t size, bool at_end)
{
	if (text_after(head, "PERFILE2") || text_after(head, "2ELIFREP"))
		return read_perf_data;
	if (by_first_member(head))
		return by_first_member(head);
	return callstats_detect(head, size) ? read_callstats : by_lines(head, size, at_end);
}

static int refuse(const char *head, size_t size, struct error *err)
{
	FOREACH(stranger, strangers, ARRAY_SIZE(strangers)) {
		if (stranger->at_start ? text_after(head, stranger->sign)
				       : strstr(head, stranger->sign)) {
			error_fill(err, ERROR_LOCAL, "", "is %s", stranger->what);
			return error_advise(err, -EINVAL, "%s", stranger->advice);
		}
	}
	error_fill(err, ERROR_LOCAL, "", "%s",
		   strspn(head, WHITE) == size ? "is empty"
		   : strlen(head) < size       ? "is binary data of an unknown kind"
					       : "is text, but no line of it is a measurement");
	return error_advise(err, -EINVAL, ADVICE_KINDS);
}

/* A program's output may precede a document on the same stream. */
static import_reader *behind_text(struct input *input, const char *head)
{
	for (const char *line = head; (line = strstr(line, "\n{")); line++) {
		import_reader *reader = by_first_member(line);

		if (reader) {
			input_consume(input, (size_t)(line - head));
			return reader;
		}
	}
	return NULL;
}

int detect_reader(struct input *input, import_reader **ret_reader, struct error *err)
{
	const char *head;
	ssize_t size = 0;

	for (size_t want = MAGIC_SIZE; size >= 0;
	     want = size < EAGER_HEAD ? (size_t)size + 1 : 2 * (size_t)size) {
		size = input_peek(input, want, &head, err);
		if (size < 0)
			break;

		bool at_end = (size_t)size < want;
		*ret_reader = recognize(head, (size_t)size, at_end);
		if (*ret_reader)
			return 0;
		if (!at_end && (size_t)size < LARGEST_HEAD)
			continue;
		*ret_reader = read_other_json;
		if (after_white(head, "{") || after_white(head, "["))
			return 0;
		*ret_reader = behind_text(input, head);
		return *ret_reader ? 0 : refuse(head, (size_t)size, err);
	}
	return (int)size;
}
