/* What a reader must know beside the numbers, in words. */
#pragma once

#include "client/view/layout/units.h"
#include "common/model/result.h"

#define NOTE_USER_ONLY "user mode only: the kernel's share is left out of the counts"

/* KEY=VALUE, with spaces between. The caller frees it. */
char *notes_tags(const struct dict *tags);
/* As in "exit status 3" or "timed out". Empty for a run that ended as it should. */
struct label notes_ending(const struct run *run);
/* Append a line for each way in which the variant's runs ended badly. */
void notes_on_runs(const struct variant *variant, struct strv *into);
/* Append a line for each reason among the values, naming the metrics that share it. */
void notes_on_values(const struct variant *variant, const struct metrics *metrics,
		     struct strv *into);
/* For a format with no place for it: say on stderr that kernel mode was left out, if it was. */
void notes_log_user_only(const struct result *result);
