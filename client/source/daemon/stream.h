/* One call to Watch: its intervals as they arrive, and then its totals. */
#pragma once

#include "client/source/daemon/session.h"

/* A failure ends the stream, and is passed on. */
typedef int interval_handler(void *data, const struct interval *interval, struct error *err);

/* `json` is whole lines of printable ASCII, each {"interval":...}. */
typedef int interval_text_handler(void *data, const char *json, size_t size, struct error *err);

/* What becomes of the intervals. */
struct interval_sink {
	interval_handler *handle; /* may be NULL */
	void *data;
	bool keep; /* put them into the result too */
	/* May be NULL. It takes the place of `handle` where it can, which spares parsing: that
	 * is nine tenths of the instructions of a short session. */
	interval_text_handler *handle_text;
	bool may_lag; /* nobody waits for each, so short ones may come a few at a time */
};

/* Set the first group; the rest starts as zero. */
struct stream {
	struct connection *connection;
	struct interval_sink sink;
	const struct strv *hidden; /* metrics to take out of each interval; may be NULL */
	bool sums_parts;           /* stream_resume needs that */

	struct interval sum;    /* of the intervals so far */
	struct buffer unsummed; /* replies that went to handle_text, each with its NUL */
	struct result *totals;  /* once the last reply is in; the kept intervals are then its own */

	/* Once they grow too large they are merged, and each then stands for 2^halvings. */
	struct run kept;
	size_t n_kept_values, n_taken;
	unsigned halvings;

	bool is_replaying;
	struct interval replayed; /* the sum of what has come again */
};

int stream_begin(struct stream *stream, const char *id, bool stop_on_call, struct error *err);
/* Take one reply or more, of Watch or of Stop. -ECONNRESET if the daemon has gone. */
int stream_receive(struct stream *stream, struct error *err);
/* Take an interval that did not come from the connection. It may be left empty. */
int stream_take(struct stream *stream, struct interval *interval, struct error *err);
/* Before a second stream_begin, which replays the session: pass on only what is new. */
void stream_resume(struct stream *stream, struct connection *connection);
/* Stop the session, unless it has ended, and take the remaining replies. Needs stop_on_call. */
int stream_stop(struct stream *stream, const char *id, struct error *err);
bool stream_has_intervals(const struct stream *stream);
/* Make `totals` from the intervals so far, as an interrupted run whose values give `reason`. */
void stream_salvage(struct stream *stream, const char *name, const char *reason);
/* Move the kept intervals into `totals`, which the caller has set. */
void stream_hand_over_intervals(struct stream *stream);
void stream_clear(struct stream *stream);

/* Take the named metrics out of a set and out of its parts. */
void metrics_hide(struct metrics *metrics, struct parts *parts, const struct strv *names);
