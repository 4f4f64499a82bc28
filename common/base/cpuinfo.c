#include "common/base/cpuinfo.h"

#include "common/base/cleanup.h"
#include "common/base/text.h"

void cpuinfo_read(const char *path, struct dict *into)
{
	AUTO_FCLOSE FILE *file = fopen(path, "re");
	char line[4096];

	while (file && fgets(line, sizeof(line), file) && line[0] != '\n') {
		char *rest = line;
		const char *key = text_trim(strsep(&rest, ":"));

		if (rest)
			dict_set(into, key, text_trim(rest));
	}
}

void cpuinfo_name_model(const struct dict *fields, char *model, size_t size)
{
	const char *name = dict_get(fields, "model name"), *part = dict_get(fields, "CPU part");
	const char *family = dict_get(fields, "cpu family");
	const char *other = dict_get(fields, "uarch") ?: dict_get(fields, "cpu") ?: name;

	/* Arm's cpuinfo has no name, and hypervisors give different generations one name. */
	if (part)
		snprintf(model, size, "Arm implementer %.15s, part %.16s",
			 dict_get(fields, "CPU implementer") ?: "", part);
	else if (name && family)
		snprintf(model, size, "%.120s (family %.15s, model %.15s)", name, family,
			 dict_get(fields, "model") ?: "");
	else if (other)
		text_copy(model, size, other);
}

void cpuinfo_read_model(const char *path, char *model, size_t size)
{
	SCOPED(dict) struct dict fields = { 0 };

	cpuinfo_read(path, &fields);
	cpuinfo_name_model(&fields, model, size);
}
