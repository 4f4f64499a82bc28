#include "client/source/daemon/watch.h"

#include <poll.h>

#include "client/source/interrupt.h"
#include "common/base/alloc.h"

/* Take replies until the last one, or until a signal is caught. */
static int follow(struct stream *stream, const char *id, bool stop_on_call, struct error *err)
{
	int r = stream_begin(stream, id, stop_on_call, err);

	while (r >= 0 && !stream->totals && !interrupt_signal()) {
		struct pollfd fds[] = { { .fd = connection_fd(stream->connection),
					  .events = POLLIN },
					{ .fd = interrupt_fd(), .events = POLLIN } };

		if (connection_has_reply(stream->connection) ||
		    (poll(fds, ARRAY_SIZE(fds), -1) > 0 && fds[0].revents))
			r = stream_receive(stream, err);
	}
	return r;
}

static int conclude(struct stream *stream, int r, const char *id, struct result **ret_result)
{
	if (r == -ECONNRESET && stream_has_intervals(stream)) {
		AUTO_FREE char *name = xasprintf("session %s", id);

		stream_salvage(stream, name, "the daemon went away");
		strv_add(
			&stream->totals->warnings,
			"the daemon went away: the totals are those of the intervals that arrived");
	} else if (r < 0) {
		return r;
	}
	*ret_result = STEAL(stream->totals);
	return 0;
}

int watch_target(struct connection *connection, const struct start_spec *spec, int pidfd,
		 const struct interval_sink *sink, struct result **ret_result, struct error *err)
{
	SCOPED(stream) struct stream stream = { .connection = connection, .sink = *sink };
	AUTO_FREE char *id = NULL;

	interrupt_catch();
	int r = session_start(connection, spec, pidfd, &id, err);
	if (r < 0)
		return r;
	r = follow(&stream, id, true, err);
	if (r >= 0)
		r = stream_stop(&stream, id, err);
	r = conclude(&stream, r, id, ret_result);
	if (r == 0) {
		(*ret_result)->user_only |= spec->user_only;
		dict_extend(&(*ret_result)->tags, &spec->tags);
	}
	return r;
}

static int read_totals_so_far(struct stream *stream, const struct address *address, const char *id,
			      struct error *err)
{
	AUTO(connection) struct connection *second = NULL;

	int r = address_connect(address, ADDRESS_NO_PRIVATE, &second, err);
	if (r == 0)
		r = session_totals(second, "Read", id, &stream->totals, err);
	if (r == 0)
		stream_hand_over_intervals(stream);
	return r;
}

int watch_session(struct connection *connection, const struct address *address, const char *id,
		  const struct interval_sink *sink, struct result **ret_result, struct error *err)
{
	SCOPED(stream) struct stream stream = { .connection = connection, .sink = *sink };

	interrupt_catch();
	int r = follow(&stream, id, false, err);
	if (r >= 0 && !stream.totals)
		r = read_totals_so_far(&stream, address, id, err);
	return conclude(&stream, r, id, ret_result);
}
