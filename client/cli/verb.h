/* A verb is a row: dispatch, the option parser and --help all read it. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "client/cli/shared.h"
#include "common/base/error.h"

#define EXIT_REGRESSION 1
#define EXIT_TROUBLE 2

struct invocation {
	const struct verb *verb;
	struct shared_options shared;
	void *own;        /* the verb's own options: options_size bytes that start as zero */
	struct strv args; /* the words that are not flags */
	bool saw_dashes;  /* "--" was given */
	bool wants_help;
};

struct verb {
	const char *name;
	const char *usage;       /* after the name; one line for each form */
	const char *summary;     /* one line, with no full stop */
	const char *description; /* may be NULL */
	const char *examples;    /* lines */

	const struct flag *flags; /* its own, ended by a zeroed row; they win over shared ones */
	size_t options_size;
	void (*clear_options)(void *own); /* for what the built-in setters did not allocate */
	unsigned shared;                  /* the enum shared_flags that it takes */
	bool takes_command;               /* the first word that is not a flag ends the flags */
	bool takes_no_args;
	int failure_status; /* 0 means EXIT_TROUBLE */

	/* Returns the exit status, or a negative errno with err filled, which main reports. */
	int (*run)(struct invocation *call, struct error *err);
	/*
	 * In place of `run`: the program that perfmonctl executes with the same words, since its
	 * libraries would slow the start of every other verb. Its main calls invocation_main.
	 */
	const char *program;
};

/* Under the headings that --help gives them. */
struct verb_group {
	const char *title;
	const struct verb *verbs[8]; /* the unused ones are NULL */
};

/* Ended by a zeroed row. */
extern const struct verb_group verb_groups[];
/* Fill err with the message and a pointer to the verb's --help. Gives -EINVAL. */
#define usage_error(call, err, ...)                                                                \
	(error_fill((err), ERROR_LOCAL, "", __VA_ARGS__),                                          \
	 error_advise((err), -EINVAL, "see perfmonctl %s --help", (call)->verb->name))

extern const struct verb verb_run, verb_attach, verb_top, verb_bench, verb_compare, verb_history;
extern const struct verb verb_start, verb_watch, verb_pause, verb_resume, verb_stop, verb_sessions;
extern const struct verb verb_list, verb_show, verb_delete, verb_dump, verb_restore, verb_import,
	verb_cpi, verb_retlat, verb_callstats;
extern const struct verb verb_events, verb_tables, verb_doctor, verb_status, verb_export,
	verb_bridge;
