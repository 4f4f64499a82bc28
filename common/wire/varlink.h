/* Varlink messages: one JSON object and a NUL each. */
#pragma once

#include "common/wire/json_reader.h"
#include "common/wire/json_writer.h"

#define COUNTERS_INTERFACE "io.perfmond.Counters"
#define SERVICE_INTERFACE "org.varlink.service"

/* Append the start of a message, and return a writer that stands inside its parameters. */
struct json_writer varlink_begin_call(struct buffer *out, const char *method, bool more);
struct json_writer varlink_begin_reply(struct buffer *out, bool continues);
/* Close the parameters and the message. */
void varlink_end(struct json_writer *w);
/* Append a whole reply whose parameters are a JSON object already. */
void varlink_write_reply(struct buffer *out, bool continues, const char *parameters);
/* Append a whole error reply. */
void varlink_write_error(struct buffer *out, const struct error *err);

/* The strings and the parameters belong to `json`. */
struct varlink_message {
	struct json_object *json;
	struct json_object *parameters; /* NULL is the same as {} */
	const char *method;             /* of a call */
	bool more, oneway, upgrade;     /* of a call */
	bool continues;                 /* of a reply */
};

/* Both take a message without its NUL. After -EBADMSG or -E2BIG, close the connection. */
int varlink_parse_call(const char *text, size_t size, struct varlink_message *ret_call,
		       struct error *err);
/* -EREMOTEIO if the reply is an error, which then fills err. */
int varlink_parse_reply(const char *text, size_t size, struct varlink_message *ret_reply,
			struct error *err);
/*
 * The parameters of a reply that continues, as text, if it is written just as varlink_begin_reply
 * does and in printable ASCII; otherwise NULL. Nothing else of it is checked.
 */
const char *varlink_plain_parameters(const char *text, size_t *ret_size);
void varlink_message_clear(struct varlink_message *message);

/* Fail on any member of `object` that is not among `names`, which spaces separate. */
void varlink_check_members(struct json_reader *r, struct json_object *object, const char *names);
