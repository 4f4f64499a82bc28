/* Calls, as the daemon parses them, and replies, as the client does. */
#include "common/base/alloc.h"
#include "common/wire/decode.h"
#include "common/wire/encode.h"
#include "common/wire/varlink.h"
#include "daemon/api/request.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* What is accepted for the store must be readable from it. */
static void check_stored_form(const struct result *result)
{
	SCOPED(buffer) struct buffer text = { 0 };
	AUTO_JSON struct json_object *json = NULL;
	struct error err;

	encode_result(&(struct json_writer){ .out = &text }, NULL, result, ENCODE_WHOLE);
	if (json_parse(text.data, text.size, SIZE_MAX, &json, &err) < 0)
		abort();
	AUTO(result)
	struct result *again = decode_result(&(struct json_reader){ .err = &err }, json);
	if (!again)
		abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	SCOPED(varlink_message) struct varlink_message reply = { 0 };
	struct request *request = NULL;
	struct error err;

	if (request_parse((const char *)data, size, &request, &err) == 0 && request->method) {
		request->runs.name = xstrdup("");
		check_stored_form(request->result
					  ?: &(struct result){ .created_at = request->runs.name,
							       .variants = &request->runs,
							       .n_variants = 1 });
	}
	request_free(request);
	varlink_parse_reply((const char *)data, size, &reply, &err);
	return 0;
}
