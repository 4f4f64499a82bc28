#include "common/base/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "common/base/log.h"
#include "common/base/text.h"

void error_fill(struct error *err, enum error_kind kind, const char *subject, const char *format,
		...)
{
	/* Built aside, since the arguments may point into *err. */
	struct error filled = { .kind = kind };
	va_list args;

	va_start(args, format);
	vsnprintf(filled.message, sizeof(filled.message), format, args);
	va_end(args);
	TEXT_COPY(filled.subject, subject);
	*err = filled;
}

void error_fill_remedy(struct error *err, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	vsnprintf(err->remedy, sizeof(err->remedy), format, args);
	va_end(args);
}

/* Set the message to the formatted text, a colon and the cause. */
static void explain(struct error *err, const char *cause, const char *format, va_list args)
{
	char text[2 * sizeof(err->message)];

	vsnprintf(text, sizeof(err->message), format, args);
	size_t length = strlen(text);
	snprintf(text + length, sizeof(text) - length, ": %s", cause);
	TEXT_COPY(err->message, text);
}

void error_fill_prefix(struct error *err, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	explain(err, err->message, format, args);
	va_end(args);
}

int error_errno(struct error *err, const char *format, ...)
{
	int code = errno > 0 ? errno : EIO;
	struct error filled = { 0 };
	va_list args;

	va_start(args, format);
	explain(&filled, strerror(code), format, args);
	va_end(args);
	*err = filled;
	return -code;
}

void error_report(const struct error *err)
{
	log_error("%s%s%s", err->message, err->remedy[0] ? "; " : "", err->remedy);
}
