/* Serves /metrics. */
#pragma once

#include <event2/event.h>

#include "common/base/buffer.h"
#include "common/base/cleanup.h"
#include "common/base/error.h"

struct http;
/* Append the page. */
typedef void http_source(void *context, struct buffer *out);

/* `where` is ADDR:PORT, [ADDR]:PORT, or a port on 127.0.0.1. It logs the address that it got. */
int http_listen(struct event_base *base, const char *where, http_source *source, void *context,
		struct http **ret_http, struct error *err);
void http_free(struct http *http);
DEFINE_AUTO(http)
