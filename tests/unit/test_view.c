#include "tests/unit/test.h"

#include "client/view/layout/escape.h"
#include "client/view/layout/grid.h"
#include "client/view/layout/units.h"
#include "client/view/text/variants.h"

/* Collects what is printed to view.out. */
struct capture {
	struct view view;
	char *text;
	size_t size;
};

static void capture_begin(struct capture *capture)
{
	*capture = (struct capture){ 0 };
	capture->view.out = open_memstream(&capture->text, &capture->size);
}

static void capture_expect(struct capture *capture, const char *expected)
{
	fclose(capture->view.out);
	assert_string_equal(capture->text, expected);
	free(capture->text);
}

static void test_numbers_get_a_fitting_unit(void **state)
{
	static const struct {
		double number;
		const char *unit, *full, *brief;
	} rows[] = {
		{ 0, "s", "0 s", "0 s" },
		{ 0.01234, "s", "12.34 ms", "12.3 ms" },
		{ 2, "s", "2.000 s", "2.00 s" },
		{ 5e-7, "s", "500.0 ns", "500 ns" },
		{ 512, "B", "512 B", "512 B" },
		{ 1572864, "B", "1.500 MiB", "1.50 MiB" },
		{ 1234567, "", "1,234,567", "1.23 M" },
		{ -1234, "", "-1,234", "-1.23 k" },
		{ 0.61, "", "0.610", "0.61" },
		{ 3.5, "Joules", "3.500 Joules", "3.50 Joules" },
	};

	FOREACH(row, rows, ARRAY_SIZE(rows)) {
		assert_string_equal(units_number(row->number, row->unit).text, row->full);
		assert_string_equal(units_brief(row->number, row->unit).text, row->brief);
	}
	assert_string_equal(units_brief(999970000, "").text, "1.00 G");
}

static void test_printed_times_stay_near_the_truth(void **state)
{
	uint64_t seed = 1;

	for (int i = 0; i < 10000; i++) {
		double seconds = (double)(1 + random_below(&seed, 999999)) /
				 pow(10, (double)(4 + random_below(&seed, 6)));
		struct label label = units_number(seconds, "s");
		struct scale scale = units_choose("s", seconds);

		assert_near(strtod(label.text, NULL) * scale.divisor, seconds, seconds * 1e-3);
	}
}

static void test_unknown_and_estimated_values_say_so(void **state)
{
	struct pmu_reading kept = { "cpu", { .count = 1, .enabled_ns = 1000, .running_ns = 999 } };
	struct value value = { .status = STATUS_SCALED, .readings = &kept, .n_readings = 1 };

	assert_string_equal(units_status(&value).text, "scaled, 99% of the time");
	value.status = STATUS_NOT_COUNTED;
	assert_string_equal(units_value(&value).text, "not counted");
	assert_string_equal(units_value(NULL).text, "-");
}

static void test_outside_text_stays_text(void **state)
{
	static const struct {
		void (*escape)(FILE *out, const char *text);
		const char *text, *expected;
	} rows[] = {
		{ escape_terminal, "\033[2J\xff\n", "\\x1b[2J\\xff\\x0a" },
		{ escape_terminal, "é", "é" },
		{ escape_csv, "a\"b,c", "\"a\"\"b,c\"" },
		{ escape_csv, " =1+1", "' =1+1" },
		{ escape_csv, "-1.5", "-1.5" },
		{ escape_markdown, "a|<b>*", "a\\|&lt;b&gt;\\*" },
		{ escape_html, "<'&\">", "&lt;&#39;&amp;&#34;&gt;" },
	};
	struct capture capture;

	FOREACH(row, rows, ARRAY_SIZE(rows)) {
		capture_begin(&capture);
		row->escape(capture.view.out, row->text);
		capture_expect(&capture, row->expected);
	}
}

static void test_grid_in_each_form(void **state)
{
	SCOPED(grid) struct grid grid = { .alignment = "lr", .indent = 1 };
	struct capture capture;

	grid_add_header(&grid, "name\tn");
	grid_add_row(&grid);
	grid_add(&grid, STYLE_PLAIN, "é|,");
	grid_add(&grid, STYLE_PLAIN, "%d", 100);
	grid_add_row(&grid);
	grid_add(&grid, STYLE_PLAIN, "x");

	capture_begin(&capture);
	grid_print(&grid, &capture.view);
	capture_expect(&capture, " name    n\n é|,   100\n x\n");
	capture_begin(&capture);
	grid_print_csv(&grid, capture.view.out);
	capture_expect(&capture, "name,n\n\"é|,\",100\nx,\n");
	capture_begin(&capture);
	grid_print_markdown(&grid, capture.view.out);
	capture_expect(&capture, "| name | n |\n|:---|---:|\n| é\\|, | 100 |\n| x |  |\n");
}

static void test_a_change_from_zero_keeps_the_chosen_unit(void **state)
{
	AUTO(result) struct result *result = result_new(ORIGIN_DAEMON);
	struct capture capture;

	for (int i = 0; i < 2; i++) {
		struct variant *variant = result_add_variant(result, i ? "busy" : "idle");

		for (int ms = 1; ms <= 3; ms++)
			metrics_add(&variant_add_run(variant, END_EXITED)->metrics, "user-time",
				    "s", i * ms / 1e3);
	}
	capture_begin(&capture);
	variants_print(&capture.view, result, false, &(struct scale){ 1, "s" });
	fclose(capture.view.out);
	assert_non_null(strstr(capture.text, "+0.002000 s  [-0.0004841 s, +0.004484 s]"));
	free(capture.text);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_numbers_get_a_fitting_unit),
		cmocka_unit_test(test_printed_times_stay_near_the_truth),
		cmocka_unit_test(test_unknown_and_estimated_values_say_so),
		cmocka_unit_test(test_outside_text_stays_text),
		cmocka_unit_test(test_grid_in_each_form),
		cmocka_unit_test(test_a_change_from_zero_keeps_the_chosen_unit),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
