#include "client/cli/invocation.h"

#include <assert.h>
#include <fcntl.h>

#include "client/cli/git.h"
#include "client/cli/perf_habits.h"
#include "common/base/alloc.h"
#include "common/base/cleanup.h"
#include "common/base/parse.h"
#include "common/base/text.h"

#define MAX_VALUES 3

struct parser {
	struct invocation *call;
	const struct offered_flag *flags;
	char *const *next; /* the words that are left */
	struct error *err;
};

static void offer(struct offered_flag **list, size_t *n, const struct flag *flags, bool is_shared)
{
	for (const struct flag *row = flags; row && row->set; row++) {
		struct flag flag = *row;

		FOREACH(earlier, *list, *n) {
			if (earlier->flag.letter == flag.letter)
				flag.letter = 0;
			if (flag.name && earlier->flag.name && streq(earlier->flag.name, flag.name))
				flag.name = NULL;
		}
		if (flag.letter || flag.name)
			*PUSH(*list, *n) = (struct offered_flag){ flag, is_shared };
	}
}

struct offered_flag *invocation_flags(const struct verb *verb)
{
	struct offered_flag *list = NULL;
	size_t n = 0;

	offer(&list, &n, verb->flags, false);
	FOREACH(group, shared_groups, shared_groups_size)
		if ((verb->shared & group->bits) && (verb->shared & group->needs) == group->needs)
			offer(&list, &n, group->flags, true);
	PUSH(list, n)->flag.set = NULL;
	return list;
}

static int point_to_help(const struct parser *p, int code)
{
	const struct verb *verb = p->call->verb;

	if (p->err->remedy[0])
		return code;
	return error_advise(p->err, code, "see perfmonctl %s%s--help", verb ? verb->name : "",
			    verb ? " " : "");
}

static size_t count_values(const struct flag *flag)
{
	size_t n = flag->values ? 1 : 0;

	for (const char *c = flag->values; c && *c; c++)
		n += *c == ' ';
	assert(n <= MAX_VALUES);
	return n;
}

/* `attached` is the value that was in the flag's own word, if any. */
static int apply(struct parser *p, const struct offered_flag *offered, const char *spelling,
		 char *attached)
{
	const struct flag *flag = &offered->flag;
	char *values[MAX_VALUES] = { attached };
	size_t wanted = flag_value_is_optional(flag) ? !!attached : count_values(flag);

	if (attached && wanted == 0)
		return error_set(p->err, -EINVAL, "%s takes no value", spelling);
	for (size_t n = attached ? 1 : 0; n < wanted; n++) {
		if (!*p->next)
			return error_set(p->err, -EINVAL, "%s needs %s", spelling, flag->values);
		values[n] = *p->next++;
	}

	char *fields = offered->is_shared ? (char *)&p->call->shared : p->call->own;
	int r = flag->set(fields + flag->offset, values, p->err);
	return r < 0 ? error_prefix(p->err, r, "%s", spelling) : 0;
}

static int unknown_flag(const struct parser *p, const char *spelling, const char *nearest)
{
	const struct verb *verb = p->call->verb;
	const char *advice = verb && (verb->shared & (SHARED_METRICS | SHARED_TARGET))
				     ? perf_habit_advice(spelling)
				     : NULL;

	error_fill(p->err, ERROR_LOCAL, "", "unknown flag %s", spelling);
	if (advice)
		error_fill_remedy(p->err, "%s", advice);
	else if (nearest[0])
		error_fill_remedy(p->err, "did you mean --%s?", nearest);
	return -EINVAL;
}

static int parse_long(struct parser *p, char *word)
{
	char *equals = strchr(word, '=');
	AUTO_FREE char *spelling = xstrndup(word, strcspn(word, "="));
	struct suggestion suggestion = { .word = spelling + 2 };

	for (const struct offered_flag *row = p->flags; row->flag.set; row++) {
		if (!row->flag.name)
			continue;
		if (streq(row->flag.name, spelling + 2))
			return apply(p, row, spelling, equals ? equals + 1 : NULL);
		if (row->flag.help)
			suggestion_offer(&suggestion, row->flag.name);
	}
	return unknown_flag(p, spelling, suggestion.best);
}

static int parse_letters(struct parser *p, char *word)
{
	for (char *letter = word + 1; *letter; letter++) {
		const char spelling[] = { '-', *letter, '\0' };
		const struct offered_flag *row = p->flags;

		while (row->flag.set && row->flag.letter != *letter)
			row++;
		if (!row->flag.set)
			return unknown_flag(p, spelling, "");
		if (flag_value_is_optional(&row->flag) ? letter[1] == '='
						       : row->flag.values && letter[1])
			return apply(p, row, spelling, letter + 1 + (letter[1] == '='));

		int r = apply(p, row, spelling, NULL);
		if (r < 0)
			return r;
	}
	return 0;
}

static bool is_flag(const char *word)
{
	return word && word[0] == '-' && word[1] && !streq(word, "--");
}

/* Take flags up to the first word that is not one. */
static int parse_flags(struct parser *p)
{
	while (is_flag(*p->next) && !p->call->wants_help) {
		char *word = *p->next++;
		int r = 0;

		if (streq(word, "--help") || streq(word, "-h"))
			p->call->wants_help = true;
		else
			r = word[1] == '-' ? parse_long(p, word) : parse_letters(p, word);
		if (r < 0)
			return point_to_help(p, r);
	}
	return 0;
}

static int parse_after_verb(struct parser *p)
{
	struct invocation *call = p->call;

	for (;;) {
		int r = parse_flags(p);
		if (r < 0 || call->wants_help)
			return r;
		if (!*p->next || call->verb->takes_command || streq(*p->next, "--"))
			break;
		strv_add(&call->args, *p->next++);
	}
	if (*p->next && streq(*p->next, "--")) {
		call->saw_dashes = true;
		p->next++;
	}
	while (*p->next)
		strv_add(&call->args, *p->next++);

	if (call->verb->takes_no_args && call->args.n > 0)
		return usage_error(call, p->err, "unexpected argument \"%s\"", call->args.items[0]);
	return 0;
}

static int find_verb(const struct verb_group *groups, const char *name,
		     const struct verb **ret_verb, struct error *err)
{
	struct suggestion suggestion = { .word = name };

	for (const struct verb_group *group = groups; group->title; group++) {
		FOREACH(verb, group->verbs, ARRAY_SIZE(group->verbs)) {
			if (!*verb)
				continue;
			if (streq((*verb)->name, name)) {
				*ret_verb = *verb;
				return 0;
			}
			suggestion_offer(&suggestion, (*verb)->name);
		}
	}
	error_fill(err, ERROR_LOCAL, "", "unknown verb \"%s\"", name);
	if (suggestion.best[0])
		return error_advise(err, -EINVAL, "did you mean \"%s\"?", suggestion.best);
	return error_advise(err, -EINVAL, "see perfmonctl --help");
}

/* A closed standard stream must stay unusable, and not become our next socket or file. */
static void hold_closed_streams(void)
{
	for (int fd = 0; fd <= STDERR_FILENO; fd++)
		if (fcntl(fd, F_GETFD) < 0)
			open("/dev/null", (fd == STDIN_FILENO ? O_WRONLY : O_RDONLY) | O_CLOEXEC);
}

int invocation_parse(struct invocation *call, const struct verb_group *verbs, char *const *words,
		     struct error *err)
{
	static const struct verb no_verb = { .shared = SHARED_DAEMON };
	AUTO_FREE struct offered_flag *early_flags = invocation_flags(&no_verb);
	struct parser p = { .call = call, .flags = early_flags, .next = words, .err = err };

	hold_closed_streams();
	int r = parse_flags(&p);
	if (r < 0)
		return r;
	if (*p.next && streq(*p.next, "help")) {
		call->wants_help = true;
		p.next++;
	}
	if (!*p.next)
		return 0;
	/* For those who come from perf. */
	const char *name = *p.next++;
	r = find_verb(verbs, streq(name, "stat") ? "run" : name, &call->verb, err);
	if (r < 0)
		return r;

	AUTO_FREE struct offered_flag *flags = invocation_flags(call->verb);
	p.flags = flags;
	call->own = xcalloc(1, call->verb->options_size);
	r = parse_after_verb(&p);
	if (r < 0 || call->wants_help)
		return r;
	if (call->shared.pids.n > 0)
		parse_u64(call->shared.pids.items[0], &call->shared.pid);
	return call->shared.git ? git_add_tags(&call->shared.tags, err) : 0;
}

void invocation_clear(struct invocation *call)
{
	if (call->own) {
		flags_clear_fields(call->verb->flags, call->own);
		if (call->verb->clear_options)
			call->verb->clear_options(call->own);
	}
	FOREACH(group, shared_groups, shared_groups_size)
		flags_clear_fields(group->flags, &call->shared);
	free(call->own);
	strv_clear(&call->args);
}

int invocation_main(const struct verb *verb, int (*run)(struct invocation *, struct error *),
		    char *const *words)
{
	const struct verb_group verbs[] = { { "", { verb } }, { 0 } };
	SCOPED(invocation) struct invocation call = { 0 };
	struct error err = { 0 };

	int status = invocation_parse(&call, verbs, words, &err);
	if (status == 0 && (!call.verb || call.wants_help))
		status = error_set(&err, -EINVAL, "run this as perfmonctl %s", verb->name);
	/* perfmonctl has already gone to the host that -H names. */
	call.shared.address.host = NULL;
	if (status == 0)
		status = run(&call, &err);
	if (status >= 0)
		return status;
	error_report(&err);
	return EXIT_TROUBLE;
}
