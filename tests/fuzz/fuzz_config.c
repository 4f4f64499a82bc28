/* perfmond.conf. */
#include <stdlib.h>

#include "daemon/policy/config.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct settings parsed = settings_preset();
	struct error err;

	config_parse("input", (const char *)data, size, &parsed, &err);
	for (size_t i = 0; i < N_SETTINGS; i++)
		if (parsed.numbers[i] < setting_rows[i].least || parsed.numbers[i] >= INT64_MAX)
			abort();
	return 0;
}
