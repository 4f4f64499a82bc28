#include "client/source/import/stat_row.h"

#include <ctype.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "common/base/clock.h"
#include "common/base/text.h"
#include "common/model/result.h"

#define DIGITS "0123456789"
#define MAX_DIGITS 20
#define TIME_DECIMALS 9
#define LARGEST 1.8e19 /* fits 64 bits */
#define LONGEST_PLACE 64
#define MIN_SEPARATORS 4 /* a line with this many is meant to be perf's */
#define NAME_PUNCTUATION ":-_./="

/* What a line says of a counter, as perf prints it. */
struct printed {
	enum status status;
	double value, running_ns, percent;
};

/* Each scan_ function gives the end of what it took, or NULL; it passes a NULL on. */

static const char *scan_text(const char *at, const char *text)
{
	return at ? text_after(at, text) : NULL;
}

/* Digits, and then perhaps one of the marks and more digits. */
static const char *scan_number(const char *at, const char *marks, double *ret_number)
{
	char copy[2 * MAX_DIGITS + 2];
	size_t whole = at ? strspn(at, DIGITS) : 0;

	if (whole == 0 || whole > MAX_DIGITS)
		return NULL;

	size_t decimals =
		at[whole] && strchr(marks, at[whole]) ? strspn(at + whole + 1, DIGITS) : 0;
	size_t length = whole + (decimals ? decimals + 1 : 0);
	if (decimals > MAX_DIGITS)
		return NULL;
	memcpy(copy, at, length);
	copy[whole] = '.';
	copy[length] = '\0';
	*ret_number = strtod(copy, NULL);
	return *ret_number < LARGEST ? at + length : NULL;
}

static const char *scan_value(const char *at, const char *marks, struct printed *p)
{
	const char *end;

	p->value = 0;
	p->status = STATUS_UNSUPPORTED;
	if ((end = scan_text(at, "<not supported>")))
		return end;
	p->status = STATUS_NOT_COUNTED;
	if ((end = scan_text(at, "<not counted>")))
		return end;
	p->status = STATUS_COUNTED;
	return scan_number(at, marks, &p->value);
}

/* Work out what the kernel's reading must have been. False if the line makes no sense. */
static bool make_cell(const struct printed *p, struct stat_row *row)
{
	double share = fmax(p->percent, 0.005) / 100;
	struct cell *cell = &row->cell;

	*cell = (struct cell){ .present = true, .status = p->status, .printed = p->value };
	cell->unread = p->status == STATUS_NOT_COUNTED && p->percent == 100;
	if (cell->unread)
		cell->status = STATUS_COUNTED;
	if (p->status == STATUS_COUNTED) {
		cell->reading.count = (uint64_t)fmin(round(p->value * share), LARGEST);
		cell->reading.running_ns = (uint64_t)p->running_ns;
		cell->reading.enabled_ns = (uint64_t)fmin(round(p->running_ns / share), LARGEST);
	}
	return p->percent <= 100 && row->event[0];
}

static void copy_span(char *to, size_t size, const char *start, const char *end)
{
	snprintf(to, size, "%.*s", (int)(end - start), start);
}

static bool parse_id(const char *text, int *ret_id)
{
	double number;
	const char *end = scan_number(text, "", &number);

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
		return scan_text(scan_number(next, "", &n_cpus), separator);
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
	next = scan_text(scan_number(digits, ".,", &seconds), separator);
	if (!next || seconds > LARGEST / 1e9)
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
	double variation;
	const char *after = scan_text(scan_text(scan_number(at, mark, &variation), "%"), separator);
	const char *percent = scan_text(scan_number(after ?: at, "", &p->running_ns), separator);
	const char *end = scan_number(percent, mark, &p->percent);

	row->is_mean = after;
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

static enum row_kind match_count(const char *at, const char *separator, struct stat_row *row)
{
	static const char *const marks[] = { ".", "," };
	struct printed p = { 0 };

	if (!at)
		return ROW_FOREIGN;
	FOREACH(mark, marks, ARRAY_SIZE(marks)) {
		const char *end = scan_value(at, *mark, &p);

		/* perf prints two decimals or none. Three are a spreadsheet's thousands. */
		if (end && end - at > 4 && end[-4] == **mark)
			return ROW_DAMAGED;
		if (match_rest(end ?: at, separator, *mark, &p, row))
			return end && make_cell(&p, row) ? ROW_COUNT : ROW_DAMAGED;
	}
	/* A line of metrics alone has neither a value nor an event. */
	at = text_after(at, separator);
	if (at && isdigit((unsigned char)*at))
		return ROW_DERIVED;
	return scan_text(scan_text(at, separator), separator) ? ROW_DERIVED : ROW_FOREIGN;
}

bool stat_row_resembles(const char *line, const char *separator)
{
	bool has_percentage = false;
	size_t n = 0;

	for (const char *at = line; (at = strstr(at, separator)); at++) {
		has_percentage |=
			at - line > 3 && strchr(".,", at[-3]) && strspn(at - 2, DIGITS) == 2;
		n++;
	}
	return n >= MIN_SEPARATORS && separator[0] != ' ' &&
	       (has_percentage || isdigit((unsigned char)line[strspn(line, " ")]));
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
	return kind == ROW_FOREIGN && stat_row_resembles(line, separator) ? ROW_DAMAGED : kind;
}

bool stat_row_find_separator(const char *line, char separator[SEPARATOR_SIZE])
{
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

/* perf escapes nothing, so a string ends only at a quote that the next member or the end follows.
 */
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
	struct printed p = { 0 };
	double seconds = 0;

	*row = (struct stat_row){ .cpu = NONE, .thread = NONE, .has_time = time };
	if (line[strspn(line, " \t")] != '{')
		return value ? ROW_DAMAGED : ROW_FOREIGN;
	if (!strchr(line, '}'))
		return ROW_DAMAGED;
	if (!value)
		return member(line, "\"metric-value\"") ? ROW_DERIVED : ROW_FOREIGN;

	row->is_mean = member(line, "\"variance\"");
	member_text(line, "\"unit\"", row->unit, sizeof(row->unit));
	member_text(line, "\"cgroup\"", row->cgroup, sizeof(row->cgroup));
	member_text(line, "\"event\"", row->event, sizeof(row->event));
	if (!ends_value(scan_value(value, ".,", &p)) ||
	    !ends_value(scan_number(member(line, "\"event-runtime\""), "", &p.running_ns)) ||
	    !ends_value(scan_number(member(line, "\"pcnt-running\""), ".,", &p.percent)) ||
	    (time && !ends_value(scan_number(time, ".,", &seconds))))
		return ROW_DAMAGED;
	row->time_ns = (uint64_t)fmin(round(seconds * 1e9), LARGEST);
	return read_json_place(line, row) && make_cell(&p, row) ? ROW_COUNT : ROW_DAMAGED;
}
