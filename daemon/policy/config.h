/* perfmond.conf: systemd-style INI with one section, [Daemon]. */
#pragma once

#include <stdbool.h>

#include "daemon/policy/settings.h"

/* Apply the text to *into. An error names `name` and the line, and leaves *into half changed. */
int config_parse(const char *name, const char *text, size_t size, struct settings *into,
		 struct error *err);
/* The presets, with the file applied and the group looked up. Unless `required`, it may be absent.
 */
int config_load(const char *path, bool required, struct settings *ret_settings, struct error *err);
