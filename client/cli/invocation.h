/* From the words of a command line to a verb and its options. */
#pragma once

#include "client/cli/verb.h"

/* A flag that a verb takes, less any spelling that an earlier one has claimed. */
struct offered_flag {
	struct flag flag;
	bool is_shared;
};

/* The verb's own flags, then its shared ones, then a zeroed row. The caller frees the array. */
struct offered_flag *invocation_flags(const struct verb *verb);

/*
 * Parse the words after the program's name. --socket and -H may also stand before the verb. Long
 * flags cannot be abbreviated, so that a new flag never changes what a command line means.
 * call->verb is NULL if there is none, and is set even on failure once it is known.
 */
int invocation_parse(struct invocation *call, const struct verb_group *verbs, char *const *words,
		     struct error *err);
void invocation_clear(struct invocation *call);

/* All that the main of a verb's own program does. Returns the exit status. */
int invocation_main(const struct verb *verb, int (*run)(struct invocation *, struct error *),
		    char *const *words);
