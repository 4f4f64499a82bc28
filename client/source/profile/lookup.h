/* Questions about the symbols of binaries, which the program perfmon-symbols answers. */
#pragma once

#include "common/base/error.h"
#include "common/model/profile.h"

struct lookup {
	/* The question. */
	const struct profile_file *file;
	int pid; /* of a process that has the file mapped, perhaps in a container; or 0 */
	uint64_t *offsets;
	size_t n_offsets;
	bool lists_all; /* instead of offsets: every function that the file defines */

	/* The answer. */
	struct strv names; /* one for each offset, empty if it has none; or none at all */
	char *remark;      /* why a name is missing */
};

struct lookups {
	struct lookup *items;
	size_t n;
};

/* After a failure, every remark says so. */
int lookups_answer(struct lookups *lookups, struct error *err);
void lookups_clear(struct lookups *lookups);

/* What a part calls the file: its name without the folder. It is kept by the profile. */
const char *lookup_binary_name(struct profile *profile, const struct profile_file *file);
