/* What went wrong, for the one place that reports it: a verb or a method handler. */
#pragma once

#include <errno.h>
#include <stdint.h>

#include "common/base/macro.h"

/* Each kind but the first is a Varlink error; common/wire/varlink.c has their names. */
enum error_kind {
	ERROR_LOCAL,
	ERROR_INTERFACE_NOT_FOUND,
	ERROR_METHOD_NOT_FOUND,
	ERROR_METHOD_NOT_IMPLEMENTED,
	ERROR_INVALID_PARAMETER,
	ERROR_EXPECTED_MORE,
	ERROR_NOT_FOUND,
	ERROR_NO_SUCH_TARGET,
	ERROR_NOT_ALLOWED,
	ERROR_METRIC_UNAVAILABLE,
	ERROR_QUOTA_EXCEEDED,
	ERROR_STORAGE_FAILED,
	ERROR_COUNTING_FAILED,
};

/* Why counting is refused, where a client acts on that. common/wire/varlink.c has their names. */
enum error_cause {
	CAUSE_OTHER,
	CAUSE_NO_HARDWARE, /* the machine has no hardware counters */
	CAUSE_PARANOID,    /* kernel.perf_event_paranoid, and too few capabilities */
	CAUSE_SECCOMP,     /* a filter denies perf_event_open */
};

/* Plain data. Text that does not fit is cut. */
struct error {
	enum error_kind kind;
	char message[512]; /* the thing and the cause */
	char remedy[384];  /* the next step; may be empty */
	char subject[256]; /* the parameter, metric, id or configuration key concerned */
	enum error_cause cause;
	uint64_t needed, limit; /* of a quota */
};

/* Fill err anew, and give `code`, a negative errno, so that a caller can return both at once. */
#define error_set(err, code, ...) (error_fill((err), ERROR_LOCAL, "", __VA_ARGS__), (code))
/* The same with a kind, and the subject that its Varlink error carries. */
#define error_raise(err, code, kind, subject, ...)                                                 \
	(error_fill((err), (kind), (subject), __VA_ARGS__), (code))
/* Add the next step to a filled error. Gives `code`. */
#define error_advise(err, code, ...) (error_fill_remedy((err), __VA_ARGS__), (code))
/* Put "CONTEXT: " before the message of a filled error. Gives `code`. */
#define error_prefix(err, code, ...) (error_fill_prefix((err), __VA_ARGS__), (code))

/* Fill err with "TEXT: what errno says", and return -errno. */
int error_errno(struct error *err, const char *format, ...) PRINTF_LIKE(2);
/* Log "message; remedy". */
void error_report(const struct error *err);

void error_fill(struct error *err, enum error_kind kind, const char *subject, const char *format,
		...) PRINTF_LIKE(4);
void error_fill_remedy(struct error *err, const char *format, ...) PRINTF_LIKE(2);
void error_fill_prefix(struct error *err, const char *format, ...) PRINTF_LIKE(2);
