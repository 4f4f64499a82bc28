#include "client/source/import/stat_row.h"

#include <ctype.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "client/source/import/lines.h"
#include "common/base/clock.h"
#include "common/base/text.h"
#include "common/model/result.h"

#define TIME_DECIMALS 9
#define LONGEST_PLACE 64
#define OLD_CLOCK_DECIMALS 6 /* until Linux 4.19, in msec and with no unit */
#define MOST_STARTS 64       /* at which to look for a count behind other text */
#define BLANKS " \t"
#define NAME_PUNCTUATION ":-_./="

/* What a line says of a counter, as perf prints it. */
struct printed {
	enum status status;
	double value, percent;
	double running_ns; /* negative if the line lacks it */
	double variation;  /* the standard error, in percent */
	size_t decimals;   /* of the value */
	bool is_padded;    /* -j gives every value six decimals */
};

/* Each scan_ function gives the end of what it took, or NULL; it passes a NULL on. */

static const char *scan_text(const char *at, const char *text)
{
	return at ? text_after(at, text) : NULL;
}

static const char *scan_value(const char *at, const char *marks, struct printed *p)
{
	const char *end;

	p->value = 0;
	p->decimals = 0;
	p->status = STATUS_UNSUPPORTED;
	if ((end = scan_text(at, "<not supported>")))
		return end;
	p->status = STATUS_NOT_COUNTED;
	if ((end = scan_text(at, "<not counted>")))
		return end;
	p->status = STATUS_COUNTED;
	end = number_scan(at, marks, &p->value);
	if (end && at + strspn(at, DIGITS) < end)
		p->decimals = (size_t)(end - at) - strspn(at, DIGITS) - 1;
	return end;
}

/* Work out what the kernel's reading must have been. False if the line makes no sense. */
static bool make_cell(const struct printed *p, struct stat_row *row)
{
	double share = fmax(p->percent, 0.005) / 100;
	double running_ns = p->running_ns < 0 ? share * NS_PER_S : p->running_ns;
	struct cell *cell = &row->cell;

	*cell = (struct cell){
		.present = true,
		.status = p->status,
		.printed = p->value,
		.relative_error = p->variation / 100,
		.has_shares_only = p->running_ns < 0,
		/* Some versions cut the percentage to a whole number. */
		.is_rough = p->percent < (p->percent == floor(p->percent) ? 10 : 0.1),
	};
	cell->unread = p->status == STATUS_NOT_COUNTED && p->percent == 100;
	if (cell->unread)
		cell->status = STATUS_COUNTED;
	if (p->status == STATUS_COUNTED) {
		cell->reading.count = (uint64_t)fmin(round(p->value * share), LARGEST_NUMBER);
		cell->reading.running_ns = (uint64_t)running_ns;
		cell->reading.enabled_ns =
			(uint64_t)fmin(floor(running_ns / share), LARGEST_NUMBER);
	}

	char *unit = strstr(row->event, " (msec)") ?: strstr(row->event, "-msecs");
	if (unit)
		*unit = '\0';
	/* A clock counts as long as it runs. */
	bool is_in_ms = (p->decimals == OLD_CLOCK_DECIMALS && !p->is_padded) ||
			fabs(p->value * NS_PER_MS - p->running_ns) < p->running_ns / 2;
	if (unit || (!row->unit[0] && strstr(row->event, "-clock") && is_in_ms))
		TEXT_COPY(row->unit, "msec");
	return p->percent <= 100 && row->event[0];
}

static void copy_span(char *to, size_t size, const char *start, const char *end)
{
	snprintf(to, size, "%.*s", (int)(end - start), start);
}

static bool parse_id(const char *text, int *ret_id)
{
	double number;
	const char *end = number_scan(text, "", &number);

	if (!end || *end || number > INT32_MAX)
		return false;
	*ret_id = (int)number;
	return true;
}

/* Make NAME-TID in row->place a name and a thread. */
static bool split_thread(struct stat_row *row)
{
	char *dash = strrchr(row->place, '-');

	if (!dash || !parse_id(dash + 1, &row->thread))
		return false;
	*dash = '\0';
	return true;
}

/* S0, S0-D0-C1, S0-D0-L2-ID3, N0 and the like. */
static bool is_group_of_cpus(const char *text)
{
	if (text[0] != 'S' && text[0] != 'N')
		return false;
	for (;; text++) {
		size_t letters = strspn(text, "SDCLIN"), digits = strspn(text + letters, DIGITS);

		text += letters + digits;
		if (letters == 0 || digits == 0 || *text != '-')
			return letters > 0 && digits > 0 && !*text;
	}
}

/* Take [start, end) as the name of a place. Gives where the value starts. */
static const char *scan_place(const char *start, const char *end, const char *separator,
			      struct stat_row *row)
{
	const char *next = scan_text(end, separator);
	double n_cpus;

	row->cpu = row->thread = NONE;
	copy_span(row->place, sizeof(row->place), start, end);
	if (parse_id(text_after(row->place, "CPU"), &row->cpu)) {
		row->place[0] = '\0';
		return next;
	}
	if (is_group_of_cpus(row->place))
		return scan_text(number_scan(next, "", &n_cpus), separator);
	return split_thread(row) ? next : NULL;
}

static const char *scan_time(const char *at, const char *separator, struct stat_row *row)
{
	const char *digits = at + strspn(at, " ");
	const char *mark = digits + strspn(digits, DIGITS);
	const char *next = scan_text(text_after(digits, "summary"), separator);
	double seconds;

	if (next)
		return next;
	next = scan_text(number_scan(digits, ".,", &seconds), separator);
	if (!next || seconds > LARGEST_NUMBER / 1e9)
		return at;
	/* With a decimal comma as the separator too, only perf's nine decimals tell a time. */
	if (strspn(mark + 1, DIGITS) != TIME_DECIMALS || (*mark != '.' && *mark != ','))
		return at;
	row->has_time = true;
	row->time_ns = strtoull(digits, NULL, 10) * NS_PER_S + strtoull(mark + 1, NULL, 10);
	return next;
}

/* [VARIATION%,] RUNNING, PERCENT: the part after the event, which holds numbers alone. */
static bool match_times(const char *at, const char *separator, const char *mark, struct printed *p,
			struct stat_row *row)
{
	const char *after =
		scan_text(scan_text(number_scan(at, mark, &p->variation), "%"), separator);
	const char *percent = scan_text(number_scan(after ?: at, "", &p->running_ns), separator);
	const char *end = number_scan(percent, mark, &p->percent);

	row->is_mean = after;
	if (!after)
		p->variation = 0;
	return end && end - percent > 3 && end[-3] == mark[0] &&
	       (!*end || text_after(end, separator));
}

/* The event may hold separators between its slashes. One outside them starts the cgroup. */
static void split_cgroup(const char *start, const char *end, const char *separator,
			 struct stat_row *row)
{
	bool in_terms = false;
	const char *at = start;

	for (; at < end; at++) {
		in_terms ^= *at == '/';
		if (!in_terms && text_after(at, separator) && !text_after(at, " [") &&
		    !strpbrk(separator, NAME_PUNCTUATION))
			break;
	}
	copy_span(row->event, sizeof(row->event), start, at);
	copy_span(row->cgroup, sizeof(row->cgroup), MIN(at + strlen(separator), end), end);
}

/* From the separator after the value to the end of the line. */
static bool match_rest(const char *at, const char *separator, const char *mark, struct printed *p,
		       struct stat_row *row)
{
	const char *unit = scan_text(at, separator);
	const char *unit_end = unit ? strstr(unit, separator) : NULL;
	const char *event = scan_text(unit_end, separator);

	if (!event || isdigit((unsigned char)*unit) || text_after(event, separator))
		return false;
	copy_span(row->unit, sizeof(row->unit), unit, unit_end);
	for (const char *end = event; (end = strstr(end, separator)); end++) {
		if (end - event >= CATALOG_MAX_NAME)
			break;
		if (match_times(end + strlen(separator), separator, mark, p, row)) {
			split_cgroup(event, end, separator, row);
			return true;
		}
	}
	return false;
}

/* Before Linux 4.1 a line ended after the event, or after the variation. */
static bool match_short_rest(const char *at, const char *separator, const char *mark,
			     struct printed *p, struct stat_row *row)
{
	const char *unit = scan_text(at, separator);
	const char *event = scan_text(scan_text(unit, "msec") ?: unit, separator);

	if (!event || !isalpha((unsigned char)*event))
		return false;

	const char *end = strstr(event, separator) ?: event + strlen(event);
	const char *rest =
		scan_text(number_scan(scan_text(end, separator), mark, &p->variation), "%");
	copy_span(row->unit, sizeof(row->unit), unit, event - strlen(separator));
	copy_span(row->event, sizeof(row->event), event, end);
	row->is_mean = rest;
	p->percent = 100;
	p->running_ns = -1;
	row->is_short = rest ? !*rest : !*end;
	return row->is_short;
}

static enum row_kind match_count(const char *at, const char *separator, struct stat_row *row)
{
	static const char *const marks[] = { ".", "," };
	struct printed p = { 0 };

	if (!at)
		return ROW_FOREIGN;
	FOREACH(mark, marks, ARRAY_SIZE(marks)) {
		const char *end = scan_value(at, *mark, &p);

		/* perf prints two decimals or none. Three are a spreadsheet's thousands. */
		if (match_rest(end ?: at, separator, *mark, &p, row) ||
		    match_short_rest(end, separator, *mark, &p, row))
			return end && p.decimals != 3 && make_cell(&p, row) ? ROW_COUNT
									    : ROW_DAMAGED;
	}
	/* A line of metrics alone has neither a value nor an event. */
	at = text_after(at, separator);
	if (at && isdigit((unsigned char)*at))
		return ROW_DERIVED;
	return scan_text(scan_text(at, separator), separator) ? ROW_DERIVED : ROW_FOREIGN;
}

/* Whether a line ends like a count, though it may not parse. */
static bool resembles_count(const char *line, const char *separator)
{
	struct stat_row row;
	struct printed p;
	size_t n = 0;

	for (const char *at = line;
	     separator[0] != ' ' && n++ < MOST_STARTS && (at = strstr(at, separator)); at++)
		if ((match_rest(at, separator, ".", &p, &row) ||
		     match_rest(at, separator, ",", &p, &row)) &&
		    isalpha((unsigned char)row.event[0]))
			return true;
	return false;
}

enum row_kind stat_row_parse_csv(const char *line, const char *separator, struct stat_row *row)
{
	*row = (struct stat_row){ .cpu = NONE, .thread = NONE };

	const char *start = scan_time(line, separator, row);
	enum row_kind kind = match_count(start, separator, row);

	/* A thread's name may hold separators, so try each as the end of the place. */
	for (const char *end = strstr(start, separator);
	     kind == ROW_FOREIGN && end && end - start < LONGEST_PLACE;
	     end = strstr(end + 1, separator))
		kind = match_count(scan_place(start, end, separator, row), separator, row);
	return kind == ROW_FOREIGN && resembles_count(line, separator) ? ROW_DAMAGED : kind;
}

/* Whether the number at `start` may have begun in the text before it, or lost a field to it. */
static bool is_in_doubt(const char *line, const char *start, const struct stat_row *row)
{
	double ran_ms = (double)row->cell.reading.running_ns / NS_PER_MS;

	if (start - line >= 3 && text_after(start - 3, "CPU"))
		return true;

	if (!row->has_time && streq(row->unit, "msec") && fabs(row->cell.printed - ran_ms) < 0.01)
		return false;
	if (!isdigit((unsigned char)*start) || (start - line > 1 && text_after(start - 2, "  ")))
		return false;
	return strchr(" :=+-(#$", start[-1]) ||
	       (start - line > 1 && isdigit((unsigned char)start[-2]));
}

enum row_kind stat_row_parse_tail(const char *line, const char *separator, struct stat_row *row)
{
	const char *start = strrchr(line, '\r');
	size_t n = 0;

	if (start && stat_row_parse_csv(start + 1, separator, row) == ROW_COUNT)
		return ROW_COUNT;
	for (start = line + 1; start[-1] && *start && n < MOST_STARTS; start++) {
		if (isdigit((unsigned char)*start) ? isdigit((unsigned char)start[-1])
						   : *start != '<' && !text_after(start, "CPU"))
			continue;
		n++;
		if (stat_row_parse_csv(start, separator, row) == ROW_COUNT)
			return is_in_doubt(line, start, row) ? ROW_DAMAGED : ROW_COUNT;
	}
	return ROW_DAMAGED;
}

bool stat_row_find_separator(const char *line, char separator[SEPARATOR_SIZE])
{
	static const char *const usual[] = { ",", ";", "\t", "|" };
	struct stat_row row;

	/* It stands between two numbers at least once: the running time and its percentage. */
	for (size_t i = 0; line[i] && i < 2 * (size_t)CATALOG_MAX_NAME; i++) {
		const char *start = line + i + 1, *end = start;

		while (*end && !isalnum((unsigned char)*end) && end - start < SEPARATOR_SIZE - 1)
			end++;
		if (!isdigit((unsigned char)line[i]) || end == start ||
		    !isdigit((unsigned char)*end))
			continue;
		copy_span(separator, SEPARATOR_SIZE, start, end);
		if (stat_row_parse_csv(line, separator, &row) == ROW_COUNT)
			return true;
	}
	FOREACH(other, usual, ARRAY_SIZE(usual)) {
		text_copy(separator, SEPARATOR_SIZE, *other);
		if (stat_row_parse_csv(line, separator, &row) == ROW_COUNT ||
		    resembles_count(line, separator))
			return true;
	}
	separator[0] = '\0';
	return false;
}

/* The member's value, less any opening quote. The last match wins: a thread's name comes early. */
static const char *member(const char *line, const char *quoted_key)
{
	const char *value = NULL;

	for (const char *at = line; (at = strstr(at, quoted_key));) {
		at += strlen(quoted_key);
		at += strspn(at, " ");
		if (*at == ':')
			value = at + 1 + strspn(at + 1, " ");
	}
	return value && *value == '"' ? value + 1 : value;
}

/* perf escapes nothing, so a string ends only at a quote before the next member or a brace. */
static bool member_text(const char *line, const char *quoted_key, char *to, size_t size)
{
	const char *start = member(line, quoted_key);

	for (const char *end = start; end && (end = strchr(end, '"')); end++) {
		const char *next = end + 1 + strspn(end + 1, " ");

		if (*next == '}' || (*next == ',' && next[1 + strspn(next + 1, " ")] == '"')) {
			copy_span(to, size, start, end);
			return true;
		}
	}
	return false;
}

static bool read_json_place(const char *line, struct stat_row *row)
{
	static const char *const groups[] = { "\"core\"", "\"cache\"",  "\"cluster\"",
					      "\"die\"",  "\"socket\"", "\"node\"" };
	char cpu[16];

	if (member_text(line, "\"thread\"", row->place, sizeof(row->place)))
		return split_thread(row);
	if (member_text(line, "\"cpu\"", cpu, sizeof(cpu)))
		return parse_id(cpu, &row->cpu);
	FOREACH(key, groups, ARRAY_SIZE(groups))
		if (member_text(line, *key, row->place, sizeof(row->place)))
			break;
	return true;
}

static bool ends_value(const char *at)
{
	return at && *at && strchr("\", }", *at);
}

enum row_kind stat_row_parse_json(const char *line, struct stat_row *row)
{
	const char *value = member(line, "\"counter-value\""), *time = member(line, "\"interval\"");
	struct printed p = { .is_padded = true };
	double seconds = 0;

	*row = (struct stat_row){ .cpu = NONE, .thread = NONE, .has_time = time };
	if (!strchr(line, '{'))
		return value ? ROW_DAMAGED : ROW_FOREIGN;
	if (!strchr(line, '}'))
		return value || time ? ROW_DAMAGED : ROW_FOREIGN;
	if (!value)
		return member(line, "\"metric-value\"") ? ROW_DERIVED : ROW_FOREIGN;

	row->is_mean = number_scan(member(line, "\"variance\""), ".,", &p.variation);
	member_text(line, "\"unit\"", row->unit, sizeof(row->unit));
	member_text(line, "\"cgroup\"", row->cgroup, sizeof(row->cgroup));
	member_text(line, "\"event\"", row->event, sizeof(row->event));
	if (!ends_value(scan_value(value, ".,", &p)) ||
	    !ends_value(number_scan(member(line, "\"event-runtime\""), "", &p.running_ns)) ||
	    !ends_value(number_scan(member(line, "\"pcnt-running\""), ".,", &p.percent)) ||
	    (time && !ends_value(number_scan(time, ".,", &seconds))))
		return ROW_DAMAGED;
	row->time_ns = (uint64_t)fmin(round(seconds * 1e9), LARGEST_NUMBER);
	return read_json_place(line, row) && make_cell(&p, row) ? ROW_COUNT : ROW_DAMAGED;
}

static const char *scan_blanks(const char *at)
{
	return at ? at + strspn(at, BLANKS) : NULL;
}

static const char *scan_word(const char *at)
{
	return at + strcspn(at, BLANKS);
}

/* perf prints two decimals or six, so three digits behind any separator are thousands. */
static const char *scan_grouped(const char *at, struct printed *p, struct stat_row *row)
{
	char plain[64];
	size_t n = 0;

	if (!at || !isdigit((unsigned char)*at))
		return scan_value(at, "", p);
	for (const char *group = at;;) {
		size_t digits = strspn(group, DIGITS);
		if (n + digits + 2 > sizeof(plain))
			return NULL;
		memcpy(plain + n, group, digits);
		n += digits;
		at = group + digits;

		group = text_after(at, "\u2019") ?: *at && strchr(".,' ", *at) ? at + 1 : at;
		digits = group > at ? strspn(group, DIGITS) : 0;
		if (digits == 0)
			break;
		/* India has pairs of digits before the last three. */
		if (digits == 3 || (digits == 2 && group[2] == *at)) {
			if (row->grouping && row->grouping != *at)
				return NULL;
			row->grouping = *at;
		} else if (digits == 2 || digits == OLD_CLOCK_DECIMALS) {
			row->mark = plain[n++] = *at;
		} else {
			return NULL;
		}
	}
	plain[n] = '\0';

	const char *end = scan_value(plain, ".,", p);
	return end && !*end ? at : NULL;
}

/* "( +- 0.31% )" and "(75.01%)", which was "[75.01%]" and "(scaled from 75.01%)" before. */
static void read_remarks(const char *at, struct printed *p, struct stat_row *row)
{
	double number;

	while ((at = strpbrk(at, "(["))) {
		at = scan_blanks(at + 1);

		const char *spread = text_after(at, "+-");
		const char *start = scan_blanks(spread ?: text_after(at, "scaled from") ?: at);
		if (!scan_text(number_scan(start, ".,", &number), "%"))
			continue;
		*(spread ? &p->variation : &p->percent) = number;
		row->is_mean |= spread != NULL;
	}
}

/* "1.23 [+- 0.01] seconds time elapsed", or "user" or "sys". */
static bool match_seconds(const char *line, struct stat_row *row)
{
	static const char *const names[][2] = { { "time elapsed", "duration_time" },
						{ "user", "user_time" },
						{ "sys", "system_time" } };
	struct printed p = { .percent = 100, .running_ns = -1 };
	const char *at = scan_blanks(number_scan(line, ".,", &p.value));
	const char *spread = scan_blanks(scan_text(at, "+-"));
	double error = 0;

	at = scan_blanks(
		scan_text(scan_blanks(number_scan(spread, ".,", &error)) ?: at, "seconds"));
	FOREACH(name, names, ARRAY_SIZE(names)) {
		if (!scan_text(at, (*name)[0]))
			continue;
		read_remarks(at, &p, row);
		if (spread && p.value > 0)
			p.variation = 100 * error / p.value;
		row->mark =
			strchr(".,", line[strspn(line, DIGITS)]) ? line[strspn(line, DIGITS)] : 0;
		p.value = round(p.value * NS_PER_S);
		TEXT_COPY(row->event, (*name)[1]);
		TEXT_COPY(row->unit, "ns");
		return make_cell(&p, row);
	}
	return false;
}

/* Gives where the value starts. A thread's name may hold spaces. */
static const char *scan_table_place(const char *at, struct stat_row *row)
{
	double n_cpus;

	for (const char *end = scan_word(at); *end && end - at < LONGEST_PLACE;
	     end = scan_word(scan_blanks(end))) {
		copy_span(row->place, sizeof(row->place), at, end);
		if (is_group_of_cpus(row->place))
			return scan_blanks(number_scan(scan_blanks(end), "", &n_cpus));
		if (scan_place(at, end, "", row))
			return scan_blanks(end);
	}
	return NULL;
}

/* VALUE [UNIT] EVENT [CGROUP] [# METRIC] [REMARKS] */
static enum row_kind match_table_count(const char *at, struct stat_row *row)
{
	struct printed p = { .percent = 100, .running_ns = -1 };
	const char *end = scan_grouped(at, &p, row), *word = scan_blanks(end);

	if (word == end || !isalpha((unsigned char)*word))
		return ROW_FOREIGN;

	/* The column of units starts one space after the value, and is wider than that if empty. */
	const char *next = scan_blanks(scan_word(word));
	if ((word == end + 1 || text_after(word, "msec")) && isalpha((unsigned char)*next)) {
		copy_span(row->unit, sizeof(row->unit), word, scan_word(word));
		word = next;
	}
	end = scan_word(word);
	if (text_after(end, " (msec)") || (text_after(end, " [") && isalpha((unsigned char)end[2])))
		end = scan_word(end + 1);
	copy_span(row->event, sizeof(row->event), word, end);

	next = scan_blanks(end);
	/* Some versions print a share of the slots here, with no #. */
	if (*next && !strchr("#([" DIGITS, *next)) {
		copy_span(row->cgroup, sizeof(row->cgroup), next, scan_word(next));
		next = scan_blanks(scan_word(next));
	}
	if (*next && !strchr("#([", *next) && !(isdigit((unsigned char)*next) && strchr(next, '%')))
		return ROW_FOREIGN;
	read_remarks(next, &p, row);
	return make_cell(&p, row) ? ROW_COUNT : ROW_DAMAGED;
}

enum row_kind stat_row_parse_table(const char *line, struct stat_row *row)
{
	*row = (struct stat_row){ .cpu = NONE, .thread = NONE };
	line = scan_blanks(line);
	if (match_seconds(line, row))
		return ROW_COUNT;

	const char *start = scan_blanks(scan_time(line, "", row));
	const char *value = isdigit((unsigned char)*start) || *start == '<' ? start : NULL;
	enum row_kind kind = match_table_count(value, row);

	if (kind == ROW_FOREIGN) {
		const char *behind_place = scan_table_place(start, row);

		kind = match_table_count(behind_place, row);
		if (behind_place && is_group_of_cpus(row->place))
			start = behind_place;
	}
	if (row->has_time)
		row->mark = line[strspn(line, DIGITS)];
	if (kind != ROW_FOREIGN)
		return kind;

	/* A further metric of the row above, or one run's time under --table. */
	const char *hash = strchr(start, '#');
	if (!hash)
		return ROW_FOREIGN;
	if (strstr(start, ") #") && value)
		return ROW_DERIVED;
	for (const char *word = start; word < hash; word = scan_blanks(scan_word(word)))
		if (isdigit((unsigned char)*word) &&
		    isalpha((unsigned char)*scan_blanks(scan_word(word))))
			return ROW_DAMAGED;
	return ROW_DERIVED;
}

bool stat_row_continue(const char *line, struct stat_row *row)
{
	struct stat_row ignored;
	const char *at = scan_blanks(scan_time(scan_blanks(line), "", &ignored));
	struct printed p = { .status = row->cell.unread ? STATUS_NOT_COUNTED : row->cell.status,
			     .value = row->cell.printed,
			     .percent = 100,
			     .running_ns = -1 };

	if (*at != '#')
		at = scan_table_place(at, &ignored);
	if (!at || *at != '#')
		return false;
	read_remarks(at, &p, row);
	if (p.percent < 100 || (p.percent == 100 && p.variation > 0))
		make_cell(&p, row);
	return true;
}

bool stat_row_starts_table(const char *line)
{
	return strstr(line, TABLE_TITLE) ||
	       (*scan_blanks(line) == '#' && strstr(line, " counts ") && strstr(line, " events"));
}
