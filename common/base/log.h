/* Messages for people: one line each, on stderr, with control characters made visible. */
#pragma once

#include <syslog.h>

#include "common/base/macro.h"

#define log_error(...) log_line(LOG_ERR, __VA_ARGS__)
#define log_warning(...) log_line(LOG_WARNING, __VA_ARGS__)
#define log_notice(...) log_line(LOG_NOTICE, __VA_ARGS__)

void log_line(int priority, const char *format, ...) PRINTF_LIKE(2);

/* Send the lines to `sink` instead of stderr. Call it before any thread starts. */
void log_redirect(void (*sink)(int priority, const char *line));
