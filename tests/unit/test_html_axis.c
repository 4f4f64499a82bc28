#include <float.h>
#include <stdlib.h>

#include "client/view/html/axis.h"
#include "common/base/buffer.h"
#include "common/base/cleanup.h"
#include "tests/unit/test.h"

static void assert_labels(struct axis axis, const char *expected)
{
	SCOPED(buffer) struct buffer text = { 0 };

	for (size_t i = 0; i < axis.n_ticks; i++)
		buffer_printf(&text, "%s%s", i > 0 ? "|" : "", axis_label(&axis, i).text);
	assert_string_equal(text.data, expected);
}

static struct extent from_to(double low, double high)
{
	return (struct extent){ low, high, true };
}

static void test_ticks_are_round_and_have_units(void **state)
{
	assert_labels(axis_around(from_to(0, 0.047), "s"), "0|20 ms|40 ms|60 ms");
	assert_labels(axis_around(from_to(0.1, 0.3), ""), "0.10|0.15|0.20|0.25|0.30");
	assert_labels(axis_around(from_to(0, 3.1e7), ""), "0|10 M|20 M|30 M|40 M");
	assert_labels(axis_around(from_to(0, 3 << 20), "B"), "0|1 MiB|2 MiB|3 MiB");
	assert_labels(axis_around(from_to(-1.2, 3), "%"), "-2%|0|+2%|+4%");
	assert_labels(axis_within(from_to(0, 1000), "s"), "0|5 min|10 min|15 min");
	assert_labels(axis_around(from_to(0, 0), ""), "0|0.5|1.0");
}

static void assert_sound(struct axis axis)
{
	assert_in_range(axis.n_ticks, 1, 8);
	assert_true(axis.low < axis.high);
	for (size_t i = 1; i < axis.n_ticks; i++) {
		assert_string_not_equal(axis_label(&axis, i - 1).text, axis_label(&axis, i).text);
		assert_true(axis_place(&axis, axis_tick(&axis, i - 1)) <
			    axis_place(&axis, axis_tick(&axis, i)));
	}
}

static void test_any_extent_is_held_and_labelled_truly(void **state)
{
	uint64_t seed = 1;

	for (int i = 0; i < 20000; i++) {
		double size = pow(10, (double)random_below(&seed, 30) - 12);
		double low = size * ((double)random_below(&seed, 2001) - 1000);
		double high = low + size * (double)random_below(&seed, 1000) *
					    pow(10, -(double)random_below(&seed, 12));
		const char *unit = (const char *[]){ "", "s", "B" }[i % 3];
		struct axis axis = axis_around(from_to(low, high), unit);

		assert_sound(axis);
		assert_sound(axis_within(from_to(low, high), unit));
		assert_true(axis.low <= low + axis.step / 1000 &&
			    axis.high >= high - axis.step / 1000);
		assert_near(strtod(axis_label(&axis, 0).text, NULL) * axis.scale.divisor, axis.low,
			    axis.step / 100);
	}
}

static void test_absurd_numbers_stay_on_the_plot(void **state)
{
	struct axis axis = axis_around(from_to(-DBL_MAX, DBL_MAX), "s");

	assert_sound(axis);
	assert_sound(axis_around(from_to(DBL_MAX, DBL_MAX), ""));
	assert_sound(axis_around(from_to(0, DBL_MIN), ""));
	assert_near(axis_place(&axis, INFINITY), 1, 0);
	assert_near(axis_place(&axis, NAN), 0, 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_ticks_are_round_and_have_units),
		cmocka_unit_test(test_any_extent_is_held_and_labelled_truly),
		cmocka_unit_test(test_absurd_numbers_stay_on_the_plot),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
