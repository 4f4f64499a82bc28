#include "tests/unit/test.h"

#include "common/base/alloc.h"
#include "common/base/text.h"
#include "common/model/formula.h"

static double look_up(void *userdata, const char *name)
{
	if (userdata)
		strv_add(userdata, name);
	if (streq(name, "#on") || streq(name, "#off"))
		return streq(name, "#on");
	return !name[1] && name[0] >= 'a' && name[0] <= 'e' ? (double)(name[0] - 'a' + 1) : NAN;
}

static double look_up_constant(void *userdata, const char *name)
{
	return name[0] == '#' ? look_up(NULL, name) : NAN;
}

static struct formula *parsed(const char *text)
{
	struct formula *formula;
	struct error err;

	if (formula_parse(text, &formula, &err) < 0)
		fail_msg("%s: %s", text, err.message);
	return formula;
}

static double value_of(const char *text)
{
	AUTO(formula) struct formula *formula = parsed(text);

	return formula_evaluate(formula, look_up, NULL);
}

static void test_operators_bind_as_in_perf(void **state)
{
	static const struct {
		const char *text;
		double value;
	} cases[] = {
		{ "a + b * c", 7 },
		{ "(a + b) * c", 9 },
		{ "e - c - a", 1 },
		{ "8 / d / b", 1 },
		{ "-b * -c", 6 },
		{ "a - -b", 3 },
		{ "7.9 % c", 1 },
		{ "1e3 + 25e-1 + .5 + 1.", 1004 },
		{ "a + a > a", 1 },
		{ "a < b & b < a", 0 },
		{ "a | 0 & 0", 1 },
		{ "a | a ^ a", 1 },
		{ "b & d", 1 },
		{ "b ^ d", 0 },
		{ "a ^ a & 0", 1 },
		{ "min(a, b) + max(c, d)", 5 },
		{ "d_ratio(c, b)", 1.5 },
		{ "a + a if 0 else c + c", 6 },
		{ "a if #off else b if #on else c", 2 },
		{ "a if #on else unknown", 1 },
	};

	FOREACH(c, cases, ARRAY_SIZE(cases))
		if (value_of(c->text) != c->value)
			fail_msg("%s is %g, not %g", c->text, value_of(c->text), c->value);
}

static void test_unknown_stays_unknown(void **state)
{
	static const char *const cases[] = {
		"max(x, 0)",
		"max(0, x)",
		"min(x, 0)",
		"d_ratio(x, 1)",
		"d_ratio(1, 0)",
		"a / 0",
		"a % 0",
		"a if x else b",
		"0 * x",
		"x > 0",
		"1 | x",
		"0 & x",
		"-x",
		"NaN",
		"1e300 * 1e300",
		"1 / 1e999",
	};

	FOREACH(text, cases, ARRAY_SIZE(cases))
		if (!isnan(value_of(*text)))
			fail_msg("%s is %g", *text, value_of(*text));
}

static void expect_list(const struct strv *names, const char *expected)
{
	AUTO_FREE char *list = strv_join(names, " ");

	assert_string_equal(list, expected);
}

static void test_names(void **state)
{
	AUTO(formula)
	struct formula *formula = parsed(
		"cpu@X.Y\\,cmask\\=1@u + msr@tsc\\,cpu=cpu_atom@ + el\\-start * el\\-start + 0x41 + 4K.a:k"
		" + #SMT_on + has_event(cycles\\-t) + iffy");
	AUTO(formula) struct formula *choice = parsed("a if #off else b");
	SCOPED(strv) struct strv names = { 0 }, asked = { 0 };

	formula_names(formula, &names);
	expect_list(&names, "cpu/X.Y,cmask=1/u msr/tsc,cpu=cpu_atom/ el-start 0x41 4K.a:k #SMT_on "
			    "#has_event(cycles-t) iffy");
	formula_evaluate(choice, look_up, &asked);
	expect_list(&asked, "#off b");
}

static void expect_refusal(const char *text, int code, const char *words)
{
	struct formula *formula = NULL;
	struct error err;

	assert_int_equal(formula_parse(text, &formula, &err), code);
	assert_contains(err.message, words);
}

static void test_malformed_formulas_are_refused(void **state)
{
	static const char *const cases[] = { "",       "a +",          "(a",    "a)",
					     "a b",    "a <= b",       "a $ b", "a if b",
					     "min(a)", "max(a, b, c)", "min",   "f(a)",
					     "cpu@a",  "a\\",          "#",     "has_event()",
					     "if",     "1e+3 e" };

	FOREACH(text, cases, ARRAY_SIZE(cases))
		expect_refusal(*text, -EINVAL, "expected");
	expect_refusal("a + $", -EINVAL, "character 5");
}

static void test_limits(void **state)
{
	static const char *const pieces[] = { "(", "a+", "min(a,", "a if b else ", "-(" };
	SCOPED(buffer) struct buffer spaces = { 0 };

	FOREACH(piece, pieces, ARRAY_SIZE(pieces)) {
		SCOPED(buffer) struct buffer text = { 0 };

		for (int i = 0; i < 5000; i++)
			buffer_puts(&text, *piece);
		expect_refusal(text.data, -E2BIG, "nested");
	}
	buffer_printf(&spaces, "%*s", FORMULA_MAX_LENGTH + 1, "a");
	expect_refusal(spaces.data, -E2BIG, "longer");
}

static void test_any_name_parses_back(void **state)
{
	static const char *const pieces[] = { "/",   "@",         "#", "\\", "-", ",",  "=",
					      " ",   "(",         "1", ".",  "e", "if", "min",
					      "NaN", "has_event", "x", ":u", "é" };
	uint64_t seed = 1;

	for (int round = 0; round < 5000; round++) {
		SCOPED(buffer) struct buffer name = { 0 }, text = { 0 };
		SCOPED(strv) struct strv names = { 0 };

		for (uint64_t n = 1 + random_below(&seed, 4); n > 0; n--)
			buffer_puts(&name, pieces[random_below(&seed, ARRAY_SIZE(pieces))]);
		formula_append_name(&text, name.data);
		buffer_puts(&text, "-1");

		AUTO(formula) struct formula *formula = parsed(text.data);
		formula_names(formula, &names);
		expect_list(&names, name.data);
	}
}

/* Write a random formula with every parenthesis, and give its value. */
static double invent(uint64_t *seed, int depth, struct buffer *text)
{
	static const char *const leaves[] = { "a", "b", "c", "e", "#on", "#off", "x" };
	uint64_t choice = depth == 0 ? 0 : random_below(seed, 9);

	if (choice == 0) {
		const char *leaf = leaves[random_below(seed, ARRAY_SIZE(leaves) - (depth > 0))];

		buffer_puts(text, leaf);
		return look_up(NULL, leaf);
	}

	buffer_puts(text, choice == 1 ? "-(" : choice == 2 ? "max((" : "((");
	double a = invent(seed, depth - 1, text), b, c;
	if (choice == 1) {
		buffer_putc(text, ')');
		return -a;
	}
	buffer_printf(text, ") %s (",
		      (const char *[]){ ",", "if", "+", "-", "*", "/", "<" }[choice - 2]);
	b = invent(seed, depth - 1, text);
	if (choice == 3) {
		buffer_puts(text, ") else (");
		c = invent(seed, depth - 1, text);
		buffer_puts(text, "))");
		return isnan(b) ? NAN : b != 0 ? a : c;
	}
	buffer_puts(text, "))");
	if (isnan(a) || isnan(b) || (choice == 7 && b == 0))
		return NAN;
	return (double[]){
		fmax(a, b), 0, a + b, a - b, a * b, b != 0 ? a / b : 0, a < b
	}[choice - 2];
}

static void test_random_formulas_keep_their_value_when_rewritten(void **state)
{
	uint64_t seed = 2;
	int n_known = 0;

	for (int round = 0; round < 3000; round++) {
		SCOPED(buffer) struct buffer text = { 0 }, rewritten = { 0 };
		double truth = invent(&seed, 1 + round % 4, &text);
		AUTO(formula) struct formula *formula = parsed(text.data);

		assert_int_equal(formula_rewrite(formula, look_up_constant, NULL, NULL, &rewritten),
				 0);
		assert_null(strchr(rewritten.data, '#'));
		for (int i = 0; i < 2; i++) {
			double value = value_of(i ? rewritten.data : text.data);

			if (value != truth && !(isnan(value) && isnan(truth)))
				fail_msg("%s, or %s, is %g, not %g", text.data, rewritten.data,
					 value, truth);
		}
		n_known += !isnan(truth);
	}
	assert_true(n_known > 1000);
}

static void test_rewriting_cuts_dead_branches(void **state)
{
	AUTO(formula)
	struct formula *formula = parsed("((x if #off else (a + b)) * (1e21)) - (c - 0.1)");
	SCOPED(buffer) struct buffer text = { 0 };

	formula_rewrite(formula, look_up_constant, NULL, NULL, &text);
	assert_string_equal(text.data, "(a + b) * 1e21 - (c - 0.1)");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_operators_bind_as_in_perf),
		cmocka_unit_test(test_unknown_stays_unknown),
		cmocka_unit_test(test_names),
		cmocka_unit_test(test_malformed_formulas_are_refused),
		cmocka_unit_test(test_limits),
		cmocka_unit_test(test_any_name_parses_back),
		cmocka_unit_test(test_random_formulas_keep_their_value_when_rewritten),
		cmocka_unit_test(test_rewriting_cuts_dead_branches),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
