/*
 * A verb that needs libraries beyond perfmonctl's lives in a program of its own, which perfmonctl
 * executes with the same words. Both link the verb's row, and each has its own `run` for it.
 */
#pragma once

#include "client/cli/verb.h"

/* The one verb of such a program. companion.c has its main. */
extern const struct verb *const companion_verb;
