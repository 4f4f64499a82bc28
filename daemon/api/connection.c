#include "daemon/api/connection.h"

#include <poll.h>

#include "common/base/alloc.h"
#include "common/base/clock.h"
#include "common/base/unix.h"
#include "daemon/api/audit.h"
#include "daemon/api/credentials.h"
#include "daemon/api/disposal.h"
#include "daemon/api/inbox.h"
#include "daemon/api/service.h"
#include "daemon/api/share.h"
#include "daemon/policy/machine.h"
#include "daemon/policy/quota.h"

/* json-c parses this much in well under a millisecond. More goes to another thread. */
#define LARGEST_INLINE_MESSAGE 8192
#define RETRY_NS (5 * NS_PER_MS)

struct parse_job {
	struct job job;
	struct connection *connection;
	const char *text; /* in the inbox, which is left alone meanwhile */
	size_t size;
	struct request *request;
	struct error err;
};

struct connection {
	LIST_ENTRY(connection) link;
	int fd;
	struct peer peer;
	int64_t checked_gid; /* what peer.in_system_wide_group is about */
	struct account *account;
	uint64_t buffered; /* charged to the account */
	struct close_hooks close_hooks;
	struct event *readable_event, *writable_event, *retry_event;
	struct work work;

	struct inbox inbox;
	struct buffer out;
	size_t sent; /* of `out` */
	struct json_writer writer;
	size_t reply_start; /* in `out` */
	bool reply_continues;

	struct request *request, *answered;
	const struct call_hooks *hooks;
	void *userdata;

	bool is_vital, is_parsing;
	bool may_have_input; /* the socket is edge-triggered */
	bool input_ended;    /* that alone cancels nothing: a client may close its half, and wait */
	bool is_deaf;        /* replies go nowhere */
	bool is_dismissed;   /* no more calls are taken */
	bool was_congested;
};

static LIST_HEAD(, connection) connections;

static void schedule(struct connection *c)
{
	share_submit(&c->work);
}

static void go_deaf(struct connection *c)
{
	c->is_deaf = true;
	buffer_clear(&c->out);
	c->sent = 0;
	event_del(c->writable_event);
	schedule(c);
}

static int charge_buffers(struct connection *c, struct error *err)
{
	return quota_resize(c->account, MAX_BUFFERED_PER_USER, &c->buffered,
			    c->inbox.bytes.size + c->out.size, err);
}

static void flush(struct connection *c)
{
	struct error err;

	while (c->sent < c->out.size && !c->is_deaf) {
		ssize_t n = unix_send(c->fd, c->out.data + c->sent, c->out.size - c->sent, NULL, 0);

		if (n == -EAGAIN)
			break;
		if (n < 0)
			go_deaf(c);
		else
			c->sent += n;
	}
	if (c->sent == c->out.size || c->is_deaf) {
		buffer_clear(&c->out);
		c->sent = 0;
	}
	if (charge_buffers(c, &err) < 0) {
		audit_refused(&c->peer, "a reply", &err);
		c->is_dismissed = true;
		go_deaf(c);
	}
	if (c->out.size > 0) {
		c->was_congested = true;
		event_add(c->writable_event, NULL);
	}
}

/* The request is freed from the loop, since its handler may still be looking at it. */
static void end_call(struct connection *c)
{
	c->answered = STEAL(c->request);
	c->hooks = NULL;
	schedule(c);
}

/* Send what was added to `out` from `start` on. */
static void send_reply(struct connection *c, size_t start, bool continues)
{
	if (c->request->oneway)
		buffer_truncate(&c->out, start);
	flush(c);
	if (!continues)
		end_call(c);
}

struct json_writer *connection_begin(struct connection *c, bool continues)
{
	c->reply_start = c->out.size;
	c->reply_continues = continues;
	c->writer = varlink_begin_reply(&c->out, continues);
	return &c->writer;
}

void connection_reply(struct connection *c)
{
	varlink_end(&c->writer);
	send_reply(c, c->reply_start, c->reply_continues);
}

void connection_send(struct connection *c, const struct buffer *reply, bool continues)
{
	size_t start = c->out.size;
	/* The socket nearly always takes it all, which spares a copy. flush sees any error. */
	ssize_t sent = start == 0 && !c->request->oneway && !c->is_deaf
			       ? unix_send(c->fd, reply->data, reply->size, NULL, 0)
			       : 0;

	sent = MAX(sent, 0);
	if ((size_t)sent < reply->size)
		buffer_append(&c->out, reply->data + sent, reply->size - sent);
	send_reply(c, start, continues);
}

void connection_fail(struct connection *c, const struct error *err)
{
	size_t start = c->out.size;

	if (c->request->method &&
	    (err->kind == ERROR_NOT_ALLOWED || err->kind == ERROR_QUOTA_EXCEEDED))
		audit_refused(&c->peer, strrchr(c->request->method->name, '.') + 1, err);
	varlink_write_error(&c->out, err);
	send_reply(c, start, false);
}

/* There is no telling where the next message begins, so Varlink has us hang up. */
static void dismiss(struct connection *c, const struct error *err)
{
	audit_refused(&c->peer, "a message", err);
	inbox_clear(&c->inbox);
	c->is_dismissed = true;
	if (err->kind == ERROR_QUOTA_EXCEEDED)
		varlink_write_error(&c->out, err);
	flush(c);
	schedule(c);
}

/* `request` is NULL if the message was not a call, and err then says why. */
static void dispatch(struct connection *c, struct request *request, struct error *err)
{
	if (!request) {
		dismiss(c, err);
		return;
	}
	request->pidfd = inbox_pop(&c->inbox, request->start.target.pidfd);
	c->request = request;
	if (!request->method)
		connection_fail(c, &request->error);
	else if (request->method->handle(c, request, err) < 0)
		connection_fail(c, err);
}

static void parse_off_loop(struct job *job)
{
	struct parse_job *parse = (struct parse_job *)job;

	request_parse(parse->text, parse->size, &parse->request, &parse->err);
}

static void on_parsed(struct job *job)
{
	AUTO_FREE struct parse_job *parse = (struct parse_job *)job;

	parse->connection->is_parsing = false;
	if (service.stopping)
		request_free(parse->request);
	else
		dispatch(parse->connection, parse->request, &parse->err);
}

static void take_message(struct connection *c, const char *text, size_t size)
{
	if (size <= LARGEST_INLINE_MESSAGE) {
		struct request *request = NULL;
		struct error err = { 0 };

		request_parse(text, size, &request, &err);
		dispatch(c, request, &err);
		return;
	}

	struct parse_job *parse = NEW(struct parse_job);
	*parse = (struct parse_job){
		.job = { .run = parse_off_loop, .done = on_parsed, .owner = c->peer.uid },
		.connection = c,
		.text = text,
		.size = size,
	};
	c->is_parsing = true;
	worker_submit(service.parse_worker, &parse->job);
}

/* Read once. Returns whether anything came. */
static bool receive(struct connection *c)
{
	if (!c->may_have_input || c->input_ended)
		return false;
	if (disposal_is_busy(c->peer.uid)) {
		service_timer_after(c->retry_event, RETRY_NS);
		return false;
	}

	ssize_t n = inbox_fill(&c->inbox, c->fd, c->peer.uid);
	if (n == -EAGAIN)
		c->may_have_input = false;
	else if (n <= 0)
		c->input_ended = true;
	return n > 0;
}

/* One read and one call at most, so that a flood takes turns with everyone else. */
static void serve_next(struct connection *c)
{
	uint64_t limit = settings.numbers[MAX_MESSAGE_SIZE];
	struct error err;
	size_t size;
	const char *text = inbox_peek(&c->inbox, &size);

	if (!text && receive(c)) {
		text = inbox_peek(&c->inbox, &size);
		if (!text)
			schedule(c);
	}
	int r = size > limit ? settings_refuse(MAX_MESSAGE_SIZE, size, limit, &err)
			     : charge_buffers(c, &err);
	if (r < 0)
		dismiss(c, &err);
	else if (text)
		take_message(c, text, size);
	else if (c->input_ended)
		c->is_dismissed = true;
}

static void cancel_call(struct connection *c)
{
	c->hooks->cancel(c->userdata);
	end_call(c);
}

static void attend_call(struct connection *c)
{
	struct pollfd state = { .fd = c->fd };

	if (!c->is_deaf && (c->may_have_input || c->input_ended) && poll(&state, 1, 0) > 0)
		go_deaf(c);
	if (c->is_deaf) {
		cancel_call(c);
		return;
	}
	if (c->was_congested && c->out.size == 0) {
		c->was_congested = false;
		if (c->hooks->drained)
			c->hooks->drained(c->userdata);
	}
	if (c->hooks && c->hooks->next_call && (c->inbox.bytes.size > 0 || receive(c)))
		c->hooks->next_call(c->userdata);
}

static void connection_free(struct connection *c)
{
	for (struct close_hook *hook; (hook = LIST_FIRST(&c->close_hooks));) {
		LIST_REMOVE(hook, link);
		hook->closed(hook);
	}
	if (c->is_vital)
		service.stopping = true;
	LIST_REMOVE(c, link);
	service_event_free(&c->readable_event);
	service_event_free(&c->writable_event);
	service_event_free(&c->retry_event);
	share_cancel(&c->work);
	quota_release(c->account, MAX_BUFFERED_PER_USER, c->buffered);
	quota_release(c->account, MAX_CONNECTIONS_PER_USER, 1);
	disposal_close_socket(c->fd);
	inbox_clear(&c->inbox);
	buffer_clear(&c->out);
	request_free(c->request);
	request_free(c->answered);
	free(c);
}

static void attend(void *userdata)
{
	struct connection *c = userdata;

	request_free(STEAL(c->answered));
	if (c->request && c->hooks)
		attend_call(c);
	else if (!c->request && !c->is_parsing && !c->is_dismissed && c->out.size == 0)
		serve_next(c);

	if (c->is_dismissed && !c->request && !c->is_parsing && c->out.size == 0)
		connection_free(c);
}

static void on_event(int fd, short what, void *userdata)
{
	struct connection *c = userdata;

	c->may_have_input |= (what & EV_READ) != 0;
	if (what & EV_WRITE)
		flush(c);
	schedule(c);
}

static int admit(int fd, struct peer *peer, struct error *err)
{
	int r = credentials_read(fd, peer);
	if (r < 0)
		return error_set(err, r, "cannot tell who has connected: %s", strerror(-r));

	if (machine.is_private && peer->uid != geteuid())
		r = error_raise(err, -EACCES, ERROR_NOT_ALLOWED, "",
				"this is another user's private daemon");
	else
		r = quota_take(account_of(peer->uid), MAX_CONNECTIONS_PER_USER, 1, err);
	if (r < 0)
		audit_refused(peer, "a connection", err);
	return r;
}

struct connection *connection_open(int fd)
{
	struct error err;
	struct peer peer;

	if (admit(fd, &peer, &err) < 0) {
		SCOPED(buffer) struct buffer refusal = { 0 };

		varlink_write_error(&refusal, &err);
		unix_send(fd, refusal.data, refusal.size, NULL, 0);
		disposal_close_socket(fd);
		return NULL;
	}

	struct connection *c = NEW(struct connection);
	*c = (struct connection){
		.fd = fd,
		.peer = peer,
		.checked_gid = -1,
		.account = account_of(peer.uid),
		/* Edge-triggered, since a half-closed socket stays readable. */
		.readable_event = service_event(fd, EV_READ | EV_ET | EV_PERSIST, on_event, c),
		.writable_event = service_event(fd, EV_WRITE | EV_ET, on_event, c),
		.retry_event = service_event(-1, 0, on_event, c),
		.work = { .run = attend, .userdata = c, .uid = peer.uid },
	};
	LIST_INSERT_HEAD(&connections, c, link);
	event_add(c->readable_event, NULL);
	return c;
}

void connection_make_vital(struct connection *c)
{
	c->is_vital = true;
}

void connections_close_all(void)
{
	for (struct connection *c = LIST_FIRST(&connections), *next; c; c = next) {
		next = LIST_NEXT(c, link);
		if (c->request && c->hooks)
			c->hooks->cancel(c->userdata);
		connection_free(c);
	}
}

const struct peer *connection_peer(struct connection *c)
{
	int64_t gid = settings.system_wide_gid;

	if (c->checked_gid != gid)
		c->peer.in_system_wide_group =
			gid >= 0 && credentials_have_group(c->fd, &c->peer, (gid_t)gid);
	c->checked_gid = gid;
	return &c->peer;
}

struct request *connection_request(const struct connection *c)
{
	return c->request;
}

bool connection_is_congested(const struct connection *c)
{
	return c->out.size > 0;
}

void connection_set_hooks(struct connection *c, const struct call_hooks *hooks, void *userdata)
{
	c->hooks = hooks;
	c->userdata = userdata;
	/* The client may have gone, or called again, already. */
	if (hooks)
		schedule(c);
}

struct close_hooks *connection_close_hooks(struct connection *c)
{
	return &c->close_hooks;
}
