#include "common/base/parse.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>

#include "common/base/macro.h"
#include "common/base/text.h"

#define DIGITS "0123456789"

struct unit {
	const char *suffix;
	double factor;
};

static int parse_digits(const char *text, const char *digits, int base, uint64_t *ret_value)
{
	if (!text[0] || text[strspn(text, digits)])
		return -EINVAL;

	errno = 0;
	unsigned long long value = strtoull(text, NULL, base);
	if (errno != 0)
		return -ERANGE;
	*ret_value = value;
	return 0;
}

int parse_u64(const char *text, uint64_t *ret_value)
{
	return parse_digits(text, DIGITS, 10, ret_value);
}

int parse_hex(const char *text, uint64_t *ret_value)
{
	return parse_digits(text, DIGITS "abcdefABCDEF", 16, ret_value);
}

int parse_u64_or_hex(const char *text, uint64_t *ret_value)
{
	const char *digits = text_after(text, "0x") ?: text_after(text, "0X");

	return digits ? parse_hex(digits, ret_value) : parse_u64(text, ret_value);
}

int parse_double(const char *text, double *ret_value)
{
	char *end;

	/* strtod alone would also take white space, hexadecimal, "inf" and "nan". */
	if (text[strspn(text, DIGITS "+-.eE")])
		return -EINVAL;

	double value = strtod(text, &end);
	if (end == text || *end)
		return -EINVAL;
	if (!isfinite(value))
		return -ERANGE;
	*ret_value = value;
	return 0;
}

static int parse_with_unit(const char *text, const struct unit *units, size_t n_units,
			   uint64_t *ret_value)
{
	size_t length = strspn(text, DIGITS ".");
	const char *suffix = text + length + (text[length] == ' ');
	char digits[40];
	double number;

	if (length >= sizeof(digits))
		return -ERANGE;
	text_copy(digits, length + 1, text);
	int r = parse_double(digits, &number);
	if (r < 0)
		return r;

	FOREACH(unit, units, n_units) {
		if (!streq(suffix, unit->suffix))
			continue;
		double rounded = number * unit->factor + 0.5;
		if (rounded >= 0x1p62)
			return -ERANGE;
		*ret_value = (uint64_t)rounded;
		return 0;
	}
	return -EINVAL;
}

int parse_duration(const char *text, uint64_t *ret_ns)
{
	static const struct unit units[] = {
		{ "", 1e9 },   { "ns", 1 },     { "us", 1e3 },   { "ms", 1e6 },    { "s", 1e9 },
		{ "m", 60e9 }, { "min", 60e9 }, { "h", 3600e9 }, { "d", 86400e9 },
	};

	return parse_with_unit(text, units, ARRAY_SIZE(units), ret_ns);
}

int parse_size(const char *text, uint64_t *ret_bytes)
{
	static const struct unit units[] = {
		{ "", 1 },         { "B", 1 },        { "K", 0x1p10 },   { "KiB", 0x1p10 },
		{ "kB", 1e3 },     { "M", 0x1p20 },   { "MiB", 0x1p20 }, { "MB", 1e6 },
		{ "G", 0x1p30 },   { "GiB", 0x1p30 }, { "GB", 1e9 },     { "T", 0x1p40 },
		{ "TiB", 0x1p40 }, { "TB", 1e12 },
	};

	return parse_with_unit(text, units, ARRAY_SIZE(units), ret_bytes);
}
