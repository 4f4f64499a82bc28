#include "tests/unit/test.h"

#include "client/top/board.h"
#include "client/top/proc.h"
#include "common/base/alloc.h"
#include "tests/unit/counts.h"

static void test_figures_are_of_the_last_interval(void **state)
{
	SCOPED(metrics) struct metrics before = { 0 }, now = { 0 };
	SCOPED(board) struct board board = { 0 };
	struct line *line = board_line(&board, 1, 0, "a");

	metrics_add(&before, "task-clock", "s", 7);
	metrics_add(&now, "task-clock", "s", 8);
	metrics_add(&before, "page-faults", NULL, 1000);
	metrics_add(&now, "page-faults", NULL, 1600);
	add_count(&before, "cycles", (struct reading){ 9000, 100, 100 });
	add_count(&now, "cycles", (struct reading){ 9300, 200, 150 });
	add_count(&before, "instructions", (struct reading){ 10, 100, 100 });
	add_count(&now, "instructions", (struct reading){ 210, 200, 150 });
	metrics_add(&now, "cpi", NULL, 9300.0 / 210);
	board_measure(&board, line, &now, 12, &before, 10);

	assert_near(line->figures[COLUMN_CPU].number, 0.5, 0);
	assert_near(line->figures[COLUMN_FAULTS].number, 300, 0);
	assert_near(line->figures[COLUMN_CPI].number, 1.5, 0);
	assert_int_equal(line->figures[COLUMN_CPI].status, STATUS_SCALED);
	assert_false(figure_is_known(&line->figures[COLUMN_SWITCHES]));
}

static void test_a_cpu_is_not_busy_while_it_idles(void **state)
{
	SCOPED(metrics) struct metrics before = { 0 }, now = { 0 };
	SCOPED(board) struct board board = { 0 };
	struct line *line = board_line(&board, 0, 0, NULL);

	metrics_add(&before, "cpus-utilized", NULL, 1);
	metrics_add(&now, "cpus-utilized", NULL, 0.625);
	board_measure(&board, line, &now, 2, &before, 1);
	assert_near(line->figures[COLUMN_CPU].number, 0.25, 1e-12);
}

static void test_no_cpi_from_made_up_instructions(void **state)
{
	SCOPED(metrics) struct metrics now = { 0 };
	SCOPED(board) struct board board = { 0 };
	struct line *line = board_line(&board, 1, 0, "a");

	add_count(&now, "cycles", (struct reading){ 2500000000, 100, 100 });
	add_count(&now, "instructions", (struct reading){ 395, 100, 100 })->is_implausible = true;
	metrics_add(&now, "cpi", NULL, 0)->status = STATUS_NOT_COUNTED;
	board_measure(&board, line, &now, 1, NULL, 0);
	assert_false(figure_is_known(&line->figures[COLUMN_CPI]));
	assert_true(strv_contains(&board.notes, "CPI: " REASON_IMPLAUSIBLE));
}

static void add_shares(struct metrics *metrics, double retired, double stalled, double all)
{
	const char *const names[] = { "topdown.retiring", "topdown.backend-bound" };

	metrics_add(metrics, "topdown-slots", NULL, all);
	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		struct value *share = metrics_add(metrics, names[i], NULL, 0);

		share->kind = VALUE_FORMULA;
		string_set(&share->formula, "slots / topdown\\-slots");
		metrics_add(&share->inputs, "slots", NULL, i == 0 ? retired : stalled);
	}
}

static void test_shares_are_of_the_last_interval(void **state)
{
	SCOPED(metrics) struct metrics first = { 0 }, second = { 0 }, third = { 0 };
	SCOPED(board) struct board board = { 0 };
	struct line *line = board_line(&board, 1, 0, "a");

	add_shares(&first, 900, 100, 1000);
	add_shares(&second, 925, 175, 1100);
	add_shares(&third, 925, 325, 1200);
	board_measure(&board, line, &second, 2, &first, 1);
	assert_near(line->shares[0].number, 0.25, 0);
	assert_near(line->shares[3].number, 0.75, 0);
	assert_int_equal(line->shares[3].status, STATUS_COUNTED);
	assert_false(figure_is_known(&line->shares[1]));

	board_measure(&board, line, &third, 3, &second, 2);
	assert_int_equal(line->shares[0].status, STATUS_PARTIAL);
	assert_int_equal(board.notes.n, 1);
	assert_contains(board.notes.items[0], "top-down: the counts disagree");
}

static void test_order_history_and_totals(void **state)
{
	SCOPED(board) struct board board = { .sort = COLUMN_CPU };

	for (int refresh = 1; refresh <= 2; refresh++) {
		board_begin(&board);
		string_set(&board_line(&board, 1, 0, "a")->excuse, "refused");
		board_line(&board, 2, 0, "b")->figures[COLUMN_CPU] =
			(struct figure){ .number = 0.25 };
		/* The pid has been used again. */
		board_line(&board, 3, refresh, "c")->figures[COLUMN_CPU] =
			(struct figure){ .number = 0.5 };
		board_end(&board);
	}
	assert_int_equal(board.n, 3);
	assert_int_equal(board.lines[0].id, 3);
	assert_true(isnan(board.lines[0].history[HISTORY - 2]));
	assert_near(board.lines[1].history[HISTORY - 2], 0.25, 0);
	assert_near(board_total(&board, COLUMN_CPU).number, 0.75, 0);
	assert_int_equal(board_total(&board, COLUMN_CPU).status, STATUS_PARTIAL);

	board.reversed = true;
	board_sort(&board);
	assert_int_equal(board.lines[0].id, 2);
	assert_int_equal(board.lines[2].id, 1);
}

static void test_stat_with_a_misleading_name(void **state)
{
	struct proc_entry entry;

	assert_true(proc_parse_stat(
		"42 (a) Z 1 (\n) S 7 42 42 0 -1 4 10 11 0 0 30 12 0 0 20 0 1 0 999 5", &entry));
	assert_string_equal(entry.name, "a) Z 1 (\n");
	assert_int_equal(entry.pid, 42);
	assert_int_equal(entry.parent, 7);
	assert_int_equal(entry.reaped_faults, 11);
	assert_int_equal(entry.ticks, 42);
	assert_int_equal(entry.birth, 999);
	assert_false(
		proc_parse_stat("42 (a) Z 7 42 42 0 -1 4 0 0 0 0 0 0 0 0 20 0 1 0 999", &entry));
	assert_true(
		proc_parse_stat("42 (a) Z 7 42 42 0 -1 4 0 0 0 0 0 0 0 0 20 0 2 0 999", &entry));
	assert_false(proc_parse_stat("42 (a) S 7", &entry));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_figures_are_of_the_last_interval),
		cmocka_unit_test(test_a_cpu_is_not_busy_while_it_idles),
		cmocka_unit_test(test_no_cpi_from_made_up_instructions),
		cmocka_unit_test(test_shares_are_of_the_last_interval),
		cmocka_unit_test(test_order_history_and_totals),
		cmocka_unit_test(test_stat_with_a_misleading_name),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
