#include "client/view/layout/units.h"

#include <math.h>
#include <stdio.h>
#include <time.h>

#include "client/analysis/topdown.h"
#include "common/base/macro.h"
#include "common/base/text.h"

static const struct scale seconds[] = {
	{ 1, "s" }, { 1e-3, "ms" }, { 1e-6, "us" }, { 1e-9, "ns" }
};
static const struct scale bytes[] = {
	{ 0x1p40, "TiB" }, { 0x1p30, "GiB" }, { 0x1p20, "MiB" }, { 0x1p10, "KiB" }, { 1, "B" }
};
static const struct scale counts[] = {
	{ 1e12, "T" }, { 1e9, "G" }, { 1e6, "M" }, { 1e3, "k" }, { 1, "" }
};

static struct scale largest_below(const struct scale *scales, size_t n, double magnitude)
{
	FOREACH(scale, scales, n)
		if (fabs(magnitude) >= scale->divisor)
			return *scale;
	return scales[n - 1];
}

struct scale units_choose(const char *unit, double magnitude)
{
	struct scale own = { .divisor = 1 };

	if (streq(unit, "s") && magnitude != 0)
		/* What would round to "1000.0 us" is "1.000 ms". */
		return largest_below(seconds, ARRAY_SIZE(seconds), magnitude / 0.99995);
	if (streq(unit, "B"))
		return largest_below(bytes, ARRAY_SIZE(bytes), magnitude);
	text_escape_into(own.suffix, sizeof(own.suffix), unit);
	return own;
}

static struct label with_commas(double number)
{
	struct label label = { 0 };
	char digits[24];
	size_t used = 0;

	int n = snprintf(digits, sizeof(digits), "%.0f", fabs(number));
	if (number < 0)
		label.text[used++] = '-';
	for (int i = 0; i < n; i++) {
		if (i > 0 && (n - i) % 3 == 0)
			label.text[used++] = ',';
		label.text[used++] = digits[i];
	}
	return label;
}

static struct label with_digits(double number, int significant)
{
	double size = fabs(number);
	struct label label;

	if (size < 1e20 && (size >= 1000 || size == 0))
		return with_commas(number);
	if (size >= 1e-3 && size < 1000)
		snprintf(label.text, sizeof(label.text), "%.*f",
			 significant -
				 (size >= 100  ? 3
				  : size >= 10 ? 2
					       : 1) +
				 (size < 0.1),
			 number);
	else
		snprintf(label.text, sizeof(label.text), "%.2e", number);
	return label;
}

struct label units_plain(double number)
{
	return fabs(number) < 1000 && number == (int)number ? with_commas(number)
							    : with_digits(number, 4);
}

static struct label in_scale(double number, struct scale scale, int significant)
{
	bool is_count = scale.divisor == 1 && !streq(scale.suffix, "s") && number == floor(number);
	struct label label =
		is_count ? units_plain(number) : with_digits(number / scale.divisor, significant);
	size_t used = strlen(label.text);

	if (scale.suffix[0])
		snprintf(label.text + used, sizeof(label.text) - used, " %s", scale.suffix);
	return label;
}

struct label units_number(double number, const char *unit)
{
	return in_scale(number, units_choose(unit, number), 4);
}

struct label units_brief(double number, const char *unit)
{
	/* What would round to "1000 M" is "1.00 G". */
	struct scale scale = unit[0] ? units_choose(unit, number)
				     : largest_below(counts, ARRAY_SIZE(counts), number / 0.9995);

	return in_scale(number, scale, 3);
}

struct label units_value(const struct value *value)
{
	if (!value)
		return (struct label){ "-" };
	if (value->status == STATUS_UNSUPPORTED)
		return (struct label){ "unsupported" };
	if (value->status == STATUS_NOT_COUNTED)
		return (struct label){ "not counted" };
	if (topdown_node_of(value->name)) {
		struct label share;

		snprintf(share.text, sizeof(share.text), "%.1f%%",
			 fmax(fmin(100 * value->number, 1e9), -1e9));
		return share;
	}
	return units_number(value->number, value->unit);
}

struct label units_status(const struct value *value)
{
	struct label label = { 0 };

	if (value && value->status == STATUS_PARTIAL)
		TEXT_COPY(label.text, "partial");
	if (value && value->status == STATUS_SCALED) {
		double share = value_running_share(value);

		/* Rounded down, so that an estimate never claims 100%. */
		if (share < 1)
			snprintf(label.text, sizeof(label.text), "scaled, %.0f%% of the time",
				 fmin(floor(100 * share + 1e-9), 99));
		else
			TEXT_COPY(label.text, "scaled");
	}
	return label;
}

struct label units_date(const char *rfc3339)
{
	struct tm parts = { 0 };
	struct label label;

	TEXT_COPY(label.text, rfc3339);
	if (strptime(rfc3339, "%Y-%m-%dT%H:%M:%S", &parts)) {
		time_t moment = timegm(&parts);

		if (localtime_r(&moment, &parts))
			strftime(label.text, sizeof(label.text), "%Y-%m-%d %H:%M:%S", &parts);
	}
	return label;
}
