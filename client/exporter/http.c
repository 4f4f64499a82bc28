#include "client/exporter/http.h"

#include <event2/buffer.h>
#include <event2/http.h>
#include <event2/listener.h>
#include <netdb.h>

#include "client/exporter/exposition.h"
#include "common/base/alloc.h"
#include "common/base/log.h"
#include "common/base/parse.h"
#include "common/base/text.h"

#define LARGEST_HEADERS 16384
/* Above the usual scrape intervals, so that Prometheus keeps its connection. */
#define IDLE_SECONDS 90

struct http {
	struct evhttp *server;
	http_source *source;
	void *context;
};

static void reply(struct evhttp_request *request, const char *type, const struct buffer *body)
{
	evhttp_add_header(evhttp_request_get_output_headers(request), "Content-Type", type);
	if (evhttp_request_get_command(request) != EVHTTP_REQ_HEAD)
		evbuffer_add(evhttp_request_get_output_buffer(request), body->data, body->size);
	evhttp_send_reply(request, HTTP_OK, "OK", NULL);
}

static void answer(struct evhttp_request *request, void *context)
{
	const char *path = evhttp_uri_get_path(evhttp_request_get_evhttp_uri(request)) ?: "";
	SCOPED(buffer) struct buffer body = { 0 };
	const struct http *http = context;

	if (streq(path, "/metrics")) {
		http->source(http->context, &body);
		reply(request, EXPOSITION_CONTENT_TYPE, &body);
	} else if (streq(path, "/")) {
		buffer_puts(&body, "perfmonctl export: the counts are at /metrics\n");
		reply(request, "text/plain", &body);
	} else {
		evhttp_send_error(request, HTTP_NOTFOUND, NULL);
	}
}

static void resume_accepting(evutil_socket_t unused, short what, void *listener)
{
	evconnlistener_enable(listener);
}

/* With no descriptor left, accept would fail again at once, for ever. */
static void pause_accepting(struct evconnlistener *listener, void *unused)
{
	evconnlistener_disable(listener);
	event_base_once(evconnlistener_get_base(listener), -1, EV_TIMEOUT, resume_accepting,
			listener, &(struct timeval){ .tv_sec = 1 });
}

static int resolve(const char *where, struct addrinfo **ret_address, struct error *err)
{
	const struct addrinfo hints = { .ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV };
	const char *colon = strrchr(where, ':'), *port = colon ? colon + 1 : where;
	size_t length = colon ? colon - where : 0;
	bool bracketed = length > 2 && where[0] == '[' && where[length - 1] == ']';
	AUTO_FREE char *host =
		bracketed ? xstrndup(where + 1, length - 2) : xstrndup(where, length);
	uint64_t number;

	if (parse_u64(port, &number) < 0 || number > UINT16_MAX ||
	    (!bracketed && strchr(host, ':'))) {
		error_fill(err, ERROR_LOCAL, "", "--listen: \"%s\" is not ADDR:PORT", where);
		return error_advise(err, -EINVAL, "write it as 127.0.0.1:10464 or [::1]:10464");
	}

	int r = getaddrinfo(host[0] ? host : "127.0.0.1", port, &hints, ret_address);
	return r == 0 ? 0 : error_set(err, -EINVAL, "--listen: %s: %s", host, gai_strerror(r));
}

static void announce(struct evconnlistener *listener)
{
	struct sockaddr_storage address = { 0 };
	socklen_t size = sizeof(address);
	char host[NI_MAXHOST], port[NI_MAXSERV];

	if (getsockname(evconnlistener_get_fd(listener), (struct sockaddr *)&address, &size) < 0 ||
	    getnameinfo((struct sockaddr *)&address, size, host, sizeof(host), port, sizeof(port),
			NI_NUMERICHOST | NI_NUMERICSERV) != 0)
		return;

	bool is_ipv6 = address.ss_family == AF_INET6;
	log_notice("serving http://%s%s%s:%s/metrics to %s", is_ipv6 ? "[" : "", host,
		   is_ipv6 ? "]" : "", port,
		   text_after(host, "127.") || streq(host, "::1") ? "every local user"
								  : "whoever can reach it");
}

int http_listen(struct event_base *base, const char *where, http_source *source, void *context,
		struct http **ret_http, struct error *err)
{
	AUTO(http) struct http *http = NEW(struct http);
	struct addrinfo *address;

	*http = (struct http){ evhttp_new(base), source, context };
	if (!http->server)
		return error_errno(err, "cannot make an HTTP server");
	int r = resolve(where, &address, err);
	if (r < 0)
		return r;

	struct evconnlistener *listener = evconnlistener_new_bind(
		base, NULL, NULL, LEV_OPT_CLOSE_ON_FREE | LEV_OPT_CLOSE_ON_EXEC | LEV_OPT_REUSEABLE,
		SOMAXCONN, address->ai_addr, (int)address->ai_addrlen);
	r = listener ? 0 : error_errno(err, "cannot listen on %s", where);
	freeaddrinfo(address);
	if (r < 0)
		return error_advise(err, r, "choose another address or port with --listen");
	if (!evhttp_bind_listener(http->server, listener))
		abort();

	evconnlistener_set_error_cb(listener, pause_accepting);
	evhttp_set_allowed_methods(http->server, EVHTTP_REQ_GET | EVHTTP_REQ_HEAD);
	evhttp_set_max_headers_size(http->server, LARGEST_HEADERS);
	evhttp_set_max_body_size(http->server, 0);
	evhttp_set_timeout(http->server, IDLE_SECONDS);
	evhttp_set_gencb(http->server, answer, http);
	announce(listener);
	*ret_http = STEAL(http);
	return 0;
}

void http_free(struct http *http)
{
	if (http && http->server)
		evhttp_free(http->server);
	free(http);
}
