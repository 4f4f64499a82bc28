#include "client/source/command/turn.h"

#include <poll.h>

#include "common/base/log.h"

/* Returns how many are ahead, each time that this changes. */
static int receive_place(struct connection *turn, struct error *err)
{
	SCOPED(varlink_message) struct varlink_message reply = { 0 };
	struct json_reader reader = { .err = err };

	int r = connection_wait(turn, err);
	if (r == 0)
		return error_set(err, -EINTR, "interrupted");
	r = r < 0 ? r : connection_receive(turn, &reply, err);
	if (r == -EREMOTEIO && err->kind == ERROR_METHOD_NOT_FOUND) {
		error_fill(err, ERROR_LOCAL, "", "the daemon is too old to keep a queue");
		return error_advise(err, r, "upgrade perfmond, or leave the flag out");
	}
	if (r < 0)
		return r;

	jr_require(&reader, reply.parameters, "place");
	int place = (int)jr_int(&reader, reply.parameters, "place", INT32_MAX, 0);
	return connection_check_reply(&reader) ?: place;
}

int turn_take(const struct address *address, struct connection **ret_turn, struct strv *warnings,
	      struct error *err)
{
	AUTO(connection) struct connection *turn = NULL;

	/* A private daemon knows of nobody else. */
	int r = address_connect(address, ADDRESS_NO_PRIVATE, &turn, err);
	if (r == -ENOENT || r == -ECONNREFUSED) {
		strv_add(warnings, "--exclusive had no effect: no daemon keeps a queue here");
		return 0;
	}
	if (r != 0)
		return r;

	connection_begin_call(turn, "TakeTurn", true);
	r = connection_send_call(turn, -1, err);
	while (r >= 0 && (r = receive_place(turn, err)) > 0)
		log_notice("waiting for a turn on this machine: %d ahead in the queue", r);
	if (r < 0)
		return error_prefix(err, r, "--exclusive");
	*ret_turn = STEAL(turn);
	return 0;
}

void turn_check(struct connection *turn, struct strv *warnings)
{
	if (turn &&
	    (connection_has_reply(turn) ||
	     poll(&(struct pollfd){ .fd = connection_fd(turn), .events = POLLIN }, 1, 0) > 0))
		strv_add(
			warnings,
			"the exclusive turn ended early, by MaxTurn= in perfmond.conf or a restart "
			"of the daemon, so others may have measured at the same time");
}
