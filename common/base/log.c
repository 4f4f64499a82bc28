#include "common/base/log.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>

#include "common/base/text.h"

static void to_stderr(int priority, const char *line)
{
	fprintf(stderr, "%s: %s%s\n", program_invocation_short_name,
		priority == LOG_WARNING ? "warning: " : "", line);
}

static void (*current_sink)(int priority, const char *line) = to_stderr;

void log_redirect(void (*sink)(int priority, const char *line))
{
	current_sink = sink;
}

void log_line(int priority, const char *format, ...)
{

	char raw[2048], safe[4096];
	int saved_errno = errno;
	va_list args;

	va_start(args, format);
	vsnprintf(raw, sizeof(raw), format, args);
	va_end(args);
	text_escape_into(safe, sizeof(safe), raw);
	current_sink(priority, safe);
	errno = saved_errno;
}
