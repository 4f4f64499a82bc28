#include "tests/unit/test.h"

#include "client/source/daemon/selector.h"
#include "client/source/remote/ssh.h"
#include "common/base/file.h"

static void test_hosts_in_names(void **state)
{
	static const char *const rows[][3] = {
		{ "last", "(none)", "last" },
		{ "lab7:last", "lab7", "last" },
		{ "me@lab7.example.org:k3x9", "me@lab7.example.org", "k3x9" },
		{ "lab7:url=http://a/b.c", "lab7", "url=http://a/b.c" },
		{ "time=12:30", "(none)", "time=12:30" },
		{ "mail=a@[b]:c", "(none)", "mail=a@[b]:c" },
		{ ":a:b=c", "(none)", "a:b=c" },
		{ "[::1]:last", "::1", "last" },
		{ "me@[fe80::1]:a=b", "me@fe80::1", "a=b" },
		{ "-oProxyCommand:last", "-oProxyCommand", "last" },
		{ "runs/12:30", "(none)", "runs/12:30" },
		{ "12:30.json", "(none)", "12:30.json" },
		{ "lab7:", "(none)", "lab7:" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(rows); i++) {
		AUTO_FREE char *host = NULL;

		assert_string_equal(selector_split_host(rows[i][0], &host), rows[i][2]);
		assert_string_equal(host ?: "(none)", rows[i][1]);
	}
}

static void test_a_shell_reads_back_any_word(void **state)
{
	static const char awkward[] = "'\"\\!$`*?~ \t\n;&|<>(){}#=a\xff";
	SCOPED(buffer) struct buffer script = { 0 }, expected = { 0 }, output = { 0 };
	uint64_t seed = 3;

	buffer_puts(&script, "printf '%s\\0'");
	for (int i = 0; i < 500; i++) {
		char word[12] = { 0 };

		for (size_t n = random_below(&seed, sizeof(word)); n-- > 0;)
			word[n] = awkward[random_below(&seed, sizeof(awkward) - 1)];
		buffer_putc(&script, ' ');
		shell_quote(&script, word);
		buffer_append(&expected, word, strlen(word) + 1);
	}

	FILE *shell = popen(script.data, "r"); /* NOLINT(cert-env33-c): the shell is the subject */
	assert_non_null(shell);
	assert_int_equal(file_read_fd(fileno(shell), 1 << 20, &output), 0);
	assert_int_equal(pclose(shell), 0);
	assert_int_equal(output.size, expected.size);
	assert_memory_equal(output.data, expected.data, expected.size);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_hosts_in_names),
		cmocka_unit_test(test_a_shell_reads_back_any_word),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
