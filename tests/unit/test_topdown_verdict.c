#include "tests/unit/test.h"

#include "client/analysis/topdown.h"
#include "client/view/text/topdown.h"
#include "common/base/alloc.h"

static void add_level_1(struct metrics *m, double retiring, double speculation, double front,
			double back)
{
	metrics_add(m, "topdown.retiring", NULL, retiring);
	metrics_add(m, "topdown.bad-speculation", NULL, speculation);
	metrics_add(m, "topdown.frontend-bound:u", NULL, front);
	metrics_add(m, "topdown.backend-bound", NULL, back);
}

static void expect_verdict(const struct metrics *metrics, const char *words)
{
	AUTO_FREE char *verdict = topdown_verdict(metrics);

	assert_contains(verdict, words);
}

static void test_the_largest_loss_is_named(void **state)
{
	SCOPED(metrics) struct metrics m = { 0 }, good = { 0 };

	assert_null(topdown_verdict(&m));
	add_level_1(&m, 0.4, 0.1, 0.2, 0.3);
	expect_verdict(&m, "Bottleneck: back end, where 30% of slots");
	expect_verdict(&m, "-m topdown2");
	metrics_add(&m, "topdown.fetch-latency", NULL, 0.19);
	metrics_add(&m, "topdown.memory-bound", NULL, 0.12);
	expect_verdict(&m, "Bottleneck: back end, where");
	metrics_add(&m, "topdown.core-bound", NULL, 0.18);
	expect_verdict(&m, "Bottleneck: back end (core), where 18%");
	metrics_find(&m, "topdown.core-bound")->status = STATUS_PARTIAL;
	expect_verdict(&m, "Bottleneck: back end, where");

	add_level_1(&good, 0.8, 0.02, 0.08, 0.1);
	expect_verdict(&good, "No bottleneck");
}

static void test_doubt_gets_no_verdict(void **state)
{
	SCOPED(metrics) struct metrics partial = { 0 }, absurd = { 0 }, half = { 0 };

	add_level_1(&partial, 0.4, 0.1, 0.2, 0.3);
	partial.values[0].status = STATUS_PARTIAL;
	expect_verdict(&partial, "No verdict");
	add_level_1(&absurd, 0.4, 132, 0.2, 0.3);
	assert_null(topdown_bottleneck(&absurd));

	add_level_1(&half, 0.4, 0, 0.2, 0);
	half.values[1].status = half.values[3].status = STATUS_UNSUPPORTED;
	expect_verdict(&half, "No verdict: 40% of slots");
	half.values[2].number = 0.45;
	expect_verdict(&half, "Bottleneck: front end");
}

static void test_the_tree_has_a_bar_for_each_share(void **state)
{
	SCOPED(metrics) struct metrics m = { 0 };
	AUTO_FREE char *text = NULL;
	size_t size;
	struct view view = { .out = open_memstream(&text, &size) };

	add_level_1(&m, 0.4, 0.1, 0.2, 0.3);
	metrics_add(&m, "topdown.core-bound", NULL, 0.05);
	metrics_add(&m, "topdown.memory-bound", NULL, 0)->status = STATUS_UNSUPPORTED;
	topdown_tree_print(&view, &m, false);
	fclose(view.out);
	assert_contains(text, "30.0%  █████████\n  ├ topdown.memory-bound");
	assert_contains(text, "unsupported\n  └ topdown.core-bound");
	assert_contains(text, "5.0%  █▌\n\n  Bottleneck");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_the_largest_loss_is_named),
		cmocka_unit_test(test_doubt_gets_no_verdict),
		cmocka_unit_test(test_the_tree_has_a_bar_for_each_share),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
