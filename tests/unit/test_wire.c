#include "common/base/alloc.h"
#include "common/base/text.h"
#include "common/wire/decode.h"
#include "common/wire/encode.h"
#include "common/wire/piece.h"
#include "common/wire/varlink.h"
#include "tests/unit/test.h"

static struct error err;

static double random_double(uint64_t *seed)
{
	uint64_t bits = random_next(seed);
	double number;

	memcpy(&number, &bits, sizeof(number));
	if (bits % 3 == 0 || !isfinite(number))
		return (double)(bits >> (bits % 64));
	return bits % 3 == 1 ? (double)(bits >> (10 + bits % 54)) / 1e9 : number;
}

static void test_every_double_reads_back_as_itself(void **state)
{
	uint64_t seed = 6;

	for (unsigned trial = 0; trial < 50000; trial++) {
		SCOPED(buffer) struct buffer text = { 0 };
		double number = random_double(&seed);

		json_append_number(&text, number);
		assert_near(strtod(text.data, NULL), number, 0);
	}
}

static void test_the_writer_lets_nothing_invalid_through(void **state)
{
	SCOPED(buffer) struct buffer text = { 0 };
	struct json_writer w = { .out = &text };

	jw_array(&w, NULL);
	jw_string(&w, NULL, "a\"b\\\033\xff\xc3\xa9\xc2\x9b");
	jw_double(&w, NULL, NAN);
	jw_double(&w, NULL, 0.25);
	jw_uint(&w, NULL, (UINT64_C(1) << 53) + 1);
	jw_end_array(&w);
	assert_string_equal(
		text.data,
		"[\"a\\\"b\\\\\\u001b\\ufffd\xc3\xa9\\u009b\",null,0.25,9007199254740993]");
}

static void test_what_json_c_would_let_pass_is_refused(void **state)
{
	static const char *const texts[] = {
		"{'a':1}",
		"{\"a\":1,}",
		"[NaN]",
		"[Infinity]",
		"[01]",
		"[1.]",
		"[\"\xff\"]",
		"[\"\xc0\x80\"]",
		"[\"a\\u0000b\"]",
		"[\"\t\"]",
		"[1] [2]",
		"[1]/* */",
		"[TRUE]",
		"[1",
		"",
		"7",
		"[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]",
	};
	AUTO_JSON struct json_object *json = NULL;
	struct json_reader reader = { .err = &err };
	const char *huge = "{\"n\": 99999999999999999999}\n";

	FOREACH(text, texts, ARRAY_SIZE(texts))
		if (json_parse(*text, strlen(*text), SIZE_MAX, &json, &err) != -EBADMSG)
			fail_msg("%s was accepted", *text);
	assert_int_equal(json_parse("[{},{}]", 7, 2, &json, &err), -E2BIG);

	assert_int_equal(json_parse(huge, strlen(huge), SIZE_MAX, &json, &err), 0);
	jr_uint(&reader, json, "n");
	assert_true(reader.failed);
}

static void add_random_metrics(struct metrics *metrics, uint64_t *seed)
{
	static const char *const names[] = { "cpi", "maxrss", "a\"b", "\xc3\xa9" };

	FOREACH(name, names, ARRAY_SIZE(names)) {
		struct value *value =
			metrics_add(metrics, *name, random_below(seed, 2) ? "s" : NULL,
				    (double)random_below(seed, 1000000) / 7);

		value_degrade(value, random_below(seed, STATUS_UNSUPPORTED + 1), "why");
		if (random_below(seed, 2))
			value_add_reading(value, "cpu",
					  &(struct reading){ random_next(seed) >> 2, 2, 1 });
		value->kind = random_below(seed, VALUE_FORMULA + 1);
		value->higher_is_better = random_below(seed, 2);
		value->is_upper_bound = random_below(seed, 2);
		value->error = (double)random_below(seed, 3) / 7;
		if (random_below(seed, 8) == 0) {
			string_set(&value->formula, "x / 2");
			metrics_add(&value->inputs, "x", NULL, 4);
		}
		if (random_below(seed, 8) == 0)
			histogram_add(&value_sampling(value)->histogram, random_below(seed, 65536),
				      3);
	}
}

static struct result *random_result(uint64_t *seed)
{
	struct result *result = result_new(random_below(seed, ORIGIN_IMPORTED + 1));

	dict_set(&result->tags, "branch", "main");
	strv_add(&result->warnings, "careful");
	for (uint64_t variants = random_below(seed, 4); variants > 0; variants--) {
		struct variant *variant = result_add_variant(result, "name");

		strv_add(&variant->command, "true");
		variant->ignore_failure = random_below(seed, 2);
		for (uint64_t runs = random_below(seed, 300); runs > 0; runs--) {
			struct run *run =
				variant_add_run(variant, random_below(seed, END_IMPORTED + 1));

			run->exit_code = (int)random_below(seed, 3) - 1;
			add_random_metrics(&run->metrics, seed);
			add_random_metrics(&parts_add(&run->parts, 0, NONE, "part")->metrics, seed);
			for (uint64_t at = 0, n = random_below(seed, 100) ? 0 : 500; at < n; at++)
				add_random_metrics(&run_add_interval(run, at, at + 1)->metrics,
						   seed);
		}
	}
	return result;
}

static char *encoded(const struct result *result, unsigned flags)
{
	struct buffer text = { 0 };

	encode_result(&(struct json_writer){ .out = &text }, NULL, result, flags);
	return buffer_steal(&text);
}

static struct result *decoded(const char *text)
{
	AUTO_JSON struct json_object *json = NULL;

	assert_int_equal(json_parse(text, strlen(text), SIZE_MAX, &json, &err), 0);
	return decode_result(&(struct json_reader){ .err = &err }, json);
}

/* Returns the bytes that it took. */
static size_t send_in_pieces(struct piece_cursor cursor, struct result *to)
{
	for (size_t bytes = 0;;) {
		SCOPED(buffer) struct buffer text = { 0 };
		AUTO_JSON struct json_object *json = NULL;
		struct json_writer w = { .out = &text };
		struct json_reader reader = { .err = &err };

		jw_object(&w, NULL);
		if (!piece_next(&cursor, &w))
			return bytes;
		jw_end_object(&w);
		bytes += text.size;
		assert_true(text.size < PIECE_SIZE + 4096);
		assert_int_equal(json_parse(text.data, text.size, SIZE_MAX, &json, &err), 0);
		piece_apply(&reader, json, to);
		piece_unpack_runs(&reader, json, &to->variants[cursor.variant]);
		assert_false(reader.failed);
	}
}

static void test_a_result_survives_the_trip_whole_or_in_pieces(void **state)
{
	uint64_t seed = 7;

	for (unsigned trial = 0; trial < 8; trial++) {
		AUTO(result) struct result *original = random_result(&seed);
		AUTO_FREE char *text = encoded(original, ENCODE_WHOLE);
		AUTO_FREE char *head = encoded(original, ENCODE_NO_RUNS);
		AUTO(result) struct result *whole = decoded(text);
		AUTO(result) struct result *pieced = decoded(head);

		send_in_pieces((struct piece_cursor){ .result = original, .packs_runs = trial % 2 },
			       pieced);
		AUTO_FREE char *whole_text = encoded(whole, ENCODE_WHOLE);
		AUTO_FREE char *pieced_text = encoded(pieced, ENCODE_WHOLE);
		assert_true(streq(whole_text, text));
		assert_true(streq(pieced_text, text));
	}
}

static struct run *add_usual_run(struct variant *variant, uint64_t *seed)
{
	struct run *run = variant_add_run(variant, END_EXITED);
	struct value *value = metrics_add(&run->metrics, "half", NULL, random_double(seed) / 1e9);

	string_set(&value->formula, "x / 2");
	value = metrics_add(&value->inputs, "x", NULL, (double)random_below(seed, 1000));
	value_add_reading(value, "cpu_core", &(struct reading){ random_next(seed) >> 2, 2, 1 });
	value_add_reading(value, "cpu_atom", &(struct reading){ 0, random_below(seed, 9), 0 });
	value_degrade(metrics_add(&run->metrics, "cpi", NULL, 0), STATUS_UNSUPPORTED, "no PMU");
	run->started_at = xasprintf("%d", (int)random_below(seed, 1000));
	run->other_work = (struct other_work){ (double)random_below(seed, 9) / 7, 0.5, 2 };
	return run;
}

/* Change one thing that is no number. Most choices change nothing. */
static void make_unusual(struct run *run, uint64_t *seed)
{
	struct value *input = run->metrics.values[0].inputs.values;
	struct value *value = random_below(seed, 2) ? input : &run->metrics.values[0];

	/* clang-format off */
	switch (random_below(seed, 200)) {
	case 0: run->end = END_TIMED_OUT; break;
	case 1: run->exit_code = 1; break;
	case 2: run->signal = 9; break;
	case 3: run->is_repeated = true; break;
	case 4: run->other_work.cpus = random_below(seed, 2); break;
	case 5: parts_add(&run->parts, 0, NONE, "part"); break;
	case 6: run_add_interval(run, 0, 1); break;
	case 7: metrics_add(&run->metrics, "more", NULL, 1); break;
	case 8: string_set(&value->name, "other"); break;
	case 9: TEXT_COPY(value->unit, "s"); break;
	case 10: value->status = STATUS_SCALED + random_below(seed, 3); break;
	case 11: string_set(&value->reason, "why"); break;
	case 12: value->kind = VALUE_LEVEL; break;
	case 13: value->higher_is_better = true; break;
	case 14: value->is_upper_bound = true; break;
	case 15: value->is_implausible = true; break;
	case 16: value->n_samples = 3; break;
	case 17: value->n_runs = 3; break;
	case 18: value->error = 0.5; break;
	case 19: string_set(&value->formula, "x / 3"); break;
	case 20: value->number = INFINITY; break;
	case 21: value_sampling(value)->lost = 1; break;
	case 22: value_add_reading(value, "cpu", &(struct reading){ 1, 1, 1 }); break;
	case 23: TEXT_COPY(input->readings[1].pmu, "cpu_lowpower"); break;
	default: break;
	}
	/* clang-format on */
}

static void test_runs_that_travel_as_numbers_lose_nothing_else(void **state)
{
	AUTO(result) struct result *original = result_new(ORIGIN_CLIENT);
	struct variant *variant = result_add_variant(original, "name");
	uint64_t seed = 8;

	while (variant->n_runs < 3000)
		make_unusual(add_usual_run(variant, &seed), &seed);
	AUTO_FREE char *text = encoded(original, ENCODE_WHOLE);
	AUTO_FREE char *head = encoded(original, ENCODE_NO_RUNS);
	AUTO(result) struct result *whole = decoded(text);
	AUTO(result) struct result *pieced = decoded(head);

	size_t bytes = send_in_pieces(
		(struct piece_cursor){ .result = original, .packs_runs = true }, pieced);
	AUTO_FREE char *whole_text = encoded(whole, ENCODE_WHOLE);
	AUTO_FREE char *pieced_text = encoded(pieced, ENCODE_WHOLE);
	assert_true(streq(pieced_text, whole_text));
	assert_true(bytes < strlen(text) / 2);
}

static void test_a_number_and_its_status_must_agree(void **state)
{
	static const char *const values[] = { "{\"status\":\"counted\"}",
					      "{\"value\":0,\"status\":\"notCounted\"}",
					      "{\"value\":1,\"status\":\"fine\"}", "null" };

	FOREACH(value, values, ARRAY_SIZE(values)) {
		AUTO_FREE char *text = xasprintf(
			"{\"schema\":1,\"origin\":\"client\",\"createdAt\":\"\",\"variants\":"
			"[{\"name\":\"\",\"runs\":[{\"end\":\"exited\",\"metrics\":{\"m\":%s}}]}]}",
			*value);

		assert_null(decoded(text));
		assert_true(streq(err.subject, "value") || streq(err.subject, "status"));
	}
}

static void test_the_decoder_supplies_what_an_old_result_lacks(void **state)
{
	AUTO(result)
	struct result *result = decoded(
		"{\"schema\":1,\"origin\":\"client\",\"createdAt\":\"\",\"variants\":[{\"name\":\"\","
		"\"runs\":[{\"end\":\"exited\",\"metrics\":{"
		"\"maxrss\":{\"value\":1,\"status\":\"counted\",\"reason\":\"an upper bound; why\"},"
		"\"ipc:u\":{\"status\":\"notCounted\",\"reason\":\"the PMU reports too few events for a "
		"busy CPU; see perfmonctl doctor\"}}}]}]}");
	const struct value *maxrss = result->variants[0].runs[0].metrics.values, *ipc = maxrss + 1;

	assert_true(maxrss->kind == VALUE_LEVEL && maxrss->is_upper_bound &&
		    !maxrss->is_implausible);
	assert_true(ipc->kind == VALUE_FORMULA && ipc->higher_is_better && ipc->is_implausible);
	assert_non_null(strstr(ipc->formula, "cycles"));
}

static void test_an_error_survives_the_trip(void **state)
{
	const struct error sent = {
		ERROR_QUOTA_EXCEEDED, "too many", "ask for less", "MaxSessions", CAUSE_SECCOMP, 3, 2
	};
	SCOPED(buffer) struct buffer text = { 0 };
	struct varlink_message reply;

	varlink_write_error(&text, &sent);
	assert_int_equal(varlink_parse_reply(text.data, text.size - 1, &reply, &err), -EREMOTEIO);
	assert_int_equal(err.kind, sent.kind);
	assert_string_equal(err.message, sent.message);
	assert_string_equal(err.remedy, sent.remedy);
	assert_string_equal(err.subject, sent.subject);
	assert_true(err.needed == 3 && err.limit == 2 && err.cause == CAUSE_SECCOMP);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_every_double_reads_back_as_itself),
		cmocka_unit_test(test_the_writer_lets_nothing_invalid_through),
		cmocka_unit_test(test_what_json_c_would_let_pass_is_refused),
		cmocka_unit_test(test_a_result_survives_the_trip_whole_or_in_pieces),
		cmocka_unit_test(test_runs_that_travel_as_numbers_lose_nothing_else),
		cmocka_unit_test(test_a_number_and_its_status_must_agree),
		cmocka_unit_test(test_the_decoder_supplies_what_an_old_result_lacks),
		cmocka_unit_test(test_an_error_survives_the_trip),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
