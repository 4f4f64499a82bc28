#include "common/base/cpuinfo.h"

#include "common/base/cleanup.h"
#include "common/base/text.h"

/* Arm's cpuinfo has no name, only the numbers that identify the core. */
void cpuinfo_read_model(const char *path, char *model, size_t size)
{
	AUTO_FCLOSE FILE *file = fopen(path, "re");
	char line[4096], family[16] = "", number[16] = "", implementer[16] = "";

	while (file && fgets(line, sizeof(line), file) && line[0] != '\n') {
		char *rest = line;
		const char *key = text_trim(strsep(&rest, ":")),
			   *value = rest ? text_trim(rest) : "";

		if (streq(key, "cpu family"))
			TEXT_COPY(family, value);
		else if (streq(key, "model"))
			TEXT_COPY(number, value);
		else if (streq(key, "CPU implementer"))
			TEXT_COPY(implementer, value);
		/* Hypervisors give different generations one name. */
		else if (streq(key, "model name") && family[0])
			snprintf(model, size, "%.120s (family %s, model %s)", value, family,
				 number);
		else if (streq(key, "model name") || streq(key, "cpu") || streq(key, "uarch"))
			text_copy(model, size, value);
		else if (streq(key, "CPU part"))
			snprintf(model, size, "Arm implementer %s, part %.16s", implementer, value);
	}
}
