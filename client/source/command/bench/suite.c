#include "client/source/command/bench/suite.h"

#include "client/source/command/bench/words.h"
#include "common/base/alloc.h"
#include "common/base/buffer.h"
#include "common/base/cleanup.h"
#include "common/base/text.h"

#define DEFAULT_SHELL "sh"

struct maker {
	const struct strv *commands;
	const struct suite_spec *spec;
	struct strv shell; /* empty for none */
	struct strv *warnings;
	struct error *err;
};

/* -N is there to keep a shell out of the timings. Steps that hyperfine lacks always get one. */
static int make_words(const struct maker *maker, const char *template,
		      const struct dict *parameters, bool needs_shell, struct strv *into)
{
	if (!template)
		return 0;

	AUTO_FREE char *text = words_substitute(template, parameters);
	if (maker->shell.n == 0 && !needs_shell) {
		AUTO_FREE char *stray = words_find_operator(text);
		int r = words_split(text, into, maker->err);

		if (stray)
			strv_add_once(
				maker->warnings,
				"with no shell, %s in \"%.200s\" is only an argument; leave -N out, or quote it if that is meant",
				stray, template);

		if (r == 0 && into->n == 0)
			return error_set(maker->err, -EINVAL, "a command is empty");
		return r;
	}
	strv_extend(into, &maker->shell);
	if (into->n == 0)
		strv_add(into, DEFAULT_SHELL);
	strv_add(into, "-c");
	strv_add(into, text);
	return 0;
}

/* Variants whose parameters show only in a step would otherwise all have one name. */
static char *default_name(const char *command, const struct dict *parameters)
{
	AUTO_FREE char *text = words_substitute(command, parameters);
	SCOPED(buffer) struct buffer unused = { 0 };

	FOREACH(parameter, parameters->items, parameters->n) {
		AUTO_FREE char *placeholder = xasprintf("{%s}", parameter->key);

		if (!strstr(command, placeholder))
			buffer_printf(&unused, "%s%s = %s", unused.size > 0 ? ", " : "",
				      parameter->key, parameter->value);
	}
	return unused.size > 0 ? xasprintf("%s (%s)", text, unused.data) : STEAL(text);
}

static const char *given_name(const struct suite_spec *spec, size_t index)
{
	const struct strv *names = &spec->names;

	if (spec->parameters.n > 0 && names->n > 0)
		return names->items[index % names->n];
	return index < names->n ? names->items[index] : NULL;
}

/* `index` is its place among all variants. */
static int make_commands(const struct maker *maker, const char *command, size_t index,
			 struct contender *into)
{
	const struct suite_spec *spec = maker->spec;

	if (!command[0])
		return error_set(maker->err, -EINVAL, "a command is empty");
	into->output = spec->outputs.n > 0 ? spec->outputs.items[index % spec->outputs.n] : "null";

	int r = make_words(maker, command, &into->parameters, false, &into->command);
	for (int step = 0; step < STEPS && r == 0; step++) {
		const struct strv *given = &spec->steps[step];

		if (given->n > 0)
			r = make_words(maker, given->items[index % given->n], &into->parameters,
				       step == STEP_CHECK, &into->steps[step]);
	}
	return r;
}

/* `index` does not count the reference. */
static int make_contender(const struct maker *maker, size_t index, struct contender *into)
{
	const struct suite_spec *spec = maker->spec;
	const char *command = maker->commands->items[index % maker->commands->n];
	const char *name = given_name(spec, index);
	size_t rest = index / maker->commands->n;

	FOREACH(parameter, spec->parameters.items, spec->parameters.n) {
		dict_set(&into->parameters, parameter->name,
			 parameter->values.items[rest % parameter->values.n]);
		rest /= parameter->values.n;
	}
	into->name = name ? words_substitute(name, &into->parameters)
			  : default_name(command, &into->parameters);
	return make_commands(maker, command, index + !!spec->reference, into);
}

static int make_reference(const struct maker *maker, struct contender *into)
{
	into->name = xstrdup(maker->spec->reference_name ?: maker->spec->reference);
	return make_commands(maker, maker->spec->reference, 0, into);
}

static int check_repeated(const char *flag, const struct strv *given, size_t n, struct error *err)
{
	if (given->n <= 1 || given->n == n)
		return 0;
	return error_set(
		err, -EINVAL,
		"--%s is given %zu times; give it once, or once for each of the %zu variants", flag,
		given->n, n);
}

static int count_variants(const struct maker *maker, size_t *ret_n)
{
	const struct suite_spec *spec = maker->spec;
	size_t n = maker->commands->n, names = spec->names.n;

	FOREACH(parameter, spec->parameters.items, spec->parameters.n)
		n = MIN(n * parameter->values.n, MAX_VARIANTS + 1);
	if (n > MAX_VARIANTS)
		return error_set(maker->err, -E2BIG, "there are more than %d variants",
				 MAX_VARIANTS);

	if (names > n ||
	    (spec->parameters.n > 0 && names > 1 && names != n && names != maker->commands->n))
		return error_set(maker->err, -EINVAL, "-n is given %zu times for %zu variants",
				 names, n);

	size_t all = n + !!spec->reference;
	int r = check_repeated("output", &spec->outputs, all, maker->err);
	for (int step = 0; step < STEPS && r == 0; step++)
		r = check_repeated(step_names[step], &spec->steps[step], all, maker->err);
	*ret_n = n;
	return r;
}

static int choose_shell(struct maker *maker)
{
	const char *shell = maker->spec->shell ?: "default";

	if (streq(shell, "none"))
		return 0;

	int r = words_split(streq(shell, "default") ? DEFAULT_SHELL : shell, &maker->shell,
			    maker->err);
	if (r == 0 && maker->shell.n == 0)
		return error_set(maker->err, -EINVAL, "--shell is empty");
	return r;
}

int suite_make(struct suite *suite, const struct strv *commands, const struct suite_spec *spec,
	       struct error *err)
{
	struct maker maker = {
		.commands = commands, .spec = spec, .warnings = &suite->warnings, .err = err
	};
	const struct dict none = { 0 };
	size_t n = 0;

	int r = choose_shell(&maker);
	r = r ?: count_variants(&maker, &n);
	r = r ?: make_words(&maker, spec->before, &none, true, &suite->before);
	r = r ?: make_words(&maker, spec->finally, &none, true, &suite->finally);
	if (r == 0 && spec->reference)
		r = make_reference(&maker, PUSH(suite->contenders, suite->n));
	for (size_t i = 0; i < n && r == 0; i++)
		r = make_contender(&maker, i, PUSH(suite->contenders, suite->n));
	suite->has_shell = maker.shell.n > 0;
	strv_clear(&maker.shell);
	return r;
}

void suite_clear(struct suite *suite)
{
	FOREACH(contender, suite->contenders, suite->n)
		contender_clear(contender);
	free(suite->contenders);
	strv_clear(&suite->before);
	strv_clear(&suite->finally);
	strv_clear(&suite->warnings);
	*suite = (struct suite){ 0 };
}
