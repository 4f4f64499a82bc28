/* From samples to parts, and the readers of the files that name them. */
#include "tests/unit/test.h"

#include "client/source/profile/cachegrind.h"
#include "client/source/profile/jit.h"
#include "client/source/profile/maps.h"
#include "common/base/alloc.h"
#include "common/wire/profile.h"

static struct profile *profile_of(const char *first, const char *second, uint64_t period)
{
	struct profile *profile = NEW(struct profile);

	profile->by_function = true;
	profile->events[0] =
		(struct profile_event){ xstrdup(first), period, .weight = (double)period };
	profile->events[1] =
		(struct profile_event){ xstrdup(second), period, .weight = (double)period };
	profile->n_events = second ? 2 : 1;
	return profile;
}

static struct profile_row *add_row(struct profile *profile, const char *name, uint64_t first,
				   uint64_t second)
{
	struct profile_row *row = PUSH(profile->rows, profile->n_rows);

	*row = (struct profile_row){ .function = name, .samples = { first, second } };
	return row;
}

static const struct value *value_in(const struct run *run, size_t part, const char *name)
{
	assert_true(part < run->parts.n);
	return metrics_find(&run->parts.items[part].metrics, name);
}

static void test_each_function_has_its_own_cpi(void **state)
{
	AUTO(profile) struct profile *profile = profile_of("cycles", "instructions", 1000);
	SCOPED(run) struct run run = { 0 };

	metrics_add(&run.metrics, "wall-clock", "s", 1);
	metrics_add(&run.metrics, "cycles", NULL, 1000500);
	metrics_add(&run.metrics, "instructions", NULL, 500000);
	metrics_add(&run.metrics, "cpi", NULL, 0);
	metrics_derive(&run.metrics);
	add_row(profile, "quick", 100, 400);
	add_row(profile, "slow", 400, 50);
	add_row(profile, "slow", 500, 50);
	profile_add_parts(profile, &run);

	assert_int_equal(run.parts.n, 3);
	assert_string_equal(run.parts.items[0].name, "slow");
	assert_near(value_in(&run, 0, "cycles")->number, 900000, 1e-9);
	assert_near(value_in(&run, 0, "cycles")->error, 1000 * sqrt(90), 1e-6);
	assert_near(value_in(&run, 0, "cpi")->number, 9, 1e-9);
	assert_in_range(100 * value_in(&run, 0, "cpi")->error, 70, 85);
	assert_int_equal(value_in(&run, 0, "cpi")->status, STATUS_SCALED);
	assert_int_equal(value_in(&run, 0, "cpi")->n_samples, 100);
	assert_near(value_in(&run, 1, "cpi")->number, 0.25, 1e-9);
	assert_near(value_in(&run, 2, "cycles")->number, 500, 1e-9);
	assert_null(value_in(&run, 0, "wall-clock"));
}

static void test_parts_add_up_whatever_was_sampled(void **state)
{
	static const char *const names[] = { "a", "b", "c", NULL };
	unsigned short seed[3] = { 1, 2, 3 };

	for (int round = 0; round < 500; round++) {
		AUTO(profile)
		struct profile *profile = profile_of("faults", NULL, 1 + nrand48(seed) % 9);
		SCOPED(run) struct run run = { 0 };
		struct value *total =
			metrics_add(&run.metrics, "faults", NULL, (double)(nrand48(seed) % 2000));
		double sum = 0;

		total->status = nrand48(seed) % (STATUS_PARTIAL + 1);
		profile->events[0].lost = nrand48(seed) % 2 * (nrand48(seed) % 50);
		for (long n = nrand48(seed) % 8; n > 0; n--)
			add_row(profile, names[nrand48(seed) % 4], nrand48(seed) % 100, 0);
		profile_add_parts(profile, &run);
		for (size_t i = 0; i < run.parts.n; i++) {
			const struct value *value = value_in(&run, i, "faults");

			assert_true(value->number >= 0 && isfinite(value->error));
			assert_int_equal(value->status, MAX(total->status, STATUS_SCALED));
			sum += value->number;
		}
		assert_near(sum + 1, total->number + 1, 1e-9);
	}
}

static void test_a_profile_survives_the_wire(void **state)
{
	AUTO(profile) struct profile *profile = profile_of("a", "b", 7);
	SCOPED(buffer) struct buffer first = { 0 };
	SCOPED(buffer) struct buffer second = { 0 };
	AUTO_JSON struct json_object *json = NULL;
	struct json_reader reader = { .err = &(struct error){ 0 } };

	profile_add_file(profile, &(struct profile_file){ (char *)"/bin/\"x", (char *)"ab12", 5 });
	for (enum code_kind code = CODE_ANY; code <= CODE_MEMORY; code++) {
		struct profile_row *row = add_row(profile, NULL, code, (INT64_MAX - 1));

		row->code = code;
		row->address = (INT64_MAX - 1) - code;
		row->pid = row->maps_of = code;
	}
	encode_profile(&(struct json_writer){ .out = &first }, NULL, profile);
	assert_int_equal(json_parse(first.data, first.size, SIZE_MAX, &json, reader.err), 0);
	AUTO(profile) struct profile *copy = decode_profile(&reader, json);
	assert_false(reader.failed);
	assert_int_equal(copy->rows[CODE_MEMORY].address, (INT64_MAX - 1) - CODE_MEMORY);
	encode_profile(&(struct json_writer){ .out = &second }, NULL, copy);
	assert_string_equal(first.data, second.data);
}

static FILE *file_of(const char *text)
{
	return fmemopen((char *)text, strlen(text), "r");
}

static void test_a_jit_map_as_various_programs_write_it(void **state)
{
	static const char *const expected[] = { "first", "later one", NULL, "tab", "last" };
	AUTO(profile) struct profile *profile = profile_of("a", NULL, 1);
	AUTO_FCLOSE FILE *file = file_of("\xef\xbb\xbf"
					 "100 200 first\r\n\r\nnot a line\n300 1\n"
					 "0x0000200 0x10 later one\n  400\t1  tab\n500 FF last");

	for (size_t i = 0; i < ARRAY_SIZE(expected); i++)
		add_row(profile, NULL, 1, 0)->address = 0x100 * (i + 1);
	jit_read_names(profile, profile->rows, profile->n_rows, file);
	for (size_t i = 0; i < ARRAY_SIZE(expected); i++)
		assert_string_equal(profile->rows[i].function ?: "-", expected[i] ?: "-");
}

static void test_maps_keep_the_code_of_files(void **state)
{
	char text[] = "1000-2000 r--p 00000000 fe:00 7    /bin/a b\n"
		      "2000-3000 r-xp 00001000 fe:00 7    /bin/a b\n"
		      "3000-4000 rwxp 00000000 00:00 0 \n"
		      "4000-5000 r-xs 00000000 00:01 9    /memfd:jit (deleted)\n";
	SCOPED(maps) struct maps maps = { 0 };

	maps_parse(&maps, 1, text);
	assert_int_equal(maps.n, 1);
	assert_string_equal(maps_find(&maps, 1, 0x2fff)->file.path, "/bin/a b");
	assert_int_equal(maps.ranges[0].offset, 0x1000);
	assert_null(maps_find(&maps, 1, 0x3000));
	assert_null(maps_find(&maps, 2, 0x2000));
}

#define COUNTS                                                                                     \
	"cmd: ./a b\nevents: Ir\nfl=a.c\nfn=f(int)\n1 10\n2 5\nfn=???\n0 3\nfl=a.h\nfn=f(int)\n9 1\n"

static void test_cachegrind_adds_up_a_function_over_its_source_files(void **state)
{
	AUTO(profile) struct profile *profile = profile_of("simulated-instructions", NULL, 1);
	AUTO_FCLOSE FILE *whole = file_of(COUNTS "summary: 19\n");
	AUTO_FCLOSE FILE *cut = file_of(COUNTS "summary: 1");
	SCOPED(run) struct run run = { 0 };

	profile->is_exact = true;
	metrics_add(&run.metrics, "simulated-instructions", NULL, 19);
	cachegrind_parse(profile, 1, whole);
	cachegrind_parse(profile, 2, cut);
	profile_add_parts(profile, &run);
	assert_int_equal(run.parts.n, 2);
	assert_string_equal(run.parts.items[0].name, "f(int)");
	assert_near(value_in(&run, 0, "simulated-instructions")->number, 16, 1e-9);
	assert_int_equal(value_in(&run, 0, "simulated-instructions")->status, STATUS_COUNTED);
	assert_string_equal(run.parts.items[1].name, PROFILE_NO_SYMBOL);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_each_function_has_its_own_cpi),
		cmocka_unit_test(test_parts_add_up_whatever_was_sampled),
		cmocka_unit_test(test_a_profile_survives_the_wire),
		cmocka_unit_test(test_a_jit_map_as_various_programs_write_it),
		cmocka_unit_test(test_maps_keep_the_code_of_files),
		cmocka_unit_test(test_cachegrind_adds_up_a_function_over_its_source_files),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
