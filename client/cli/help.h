/* --help, from the rows of the verbs, flags and formats. */
#pragma once

#include <stdio.h>

#include "client/cli/verb.h"

void help_print_overview(FILE *out);
void help_print_verb(FILE *out, const struct verb *verb);
