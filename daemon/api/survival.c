#include "daemon/api/survival.h"

#define LARGEST_SPEC (256 << 10)

void survival_begin(struct survival *s, const struct start_spec *spec, struct account *account)
{
	SCOPED(buffer) struct buffer text = { 0 };
	struct json_writer w = { .out = &text };

	if (spec->lease_seconds == 0 || !handover_is_offered())
		return;
	jw_object(&w, NULL);
	start_spec_encode(&w, spec);
	jw_end_object(&w);

	/* The descriptor that is charged holds the state. */
	s->account = account;
	if (text.size > LARGEST_SPEC)
		s->obstacle = "its formulas are too long";
	else if (quota_take(account, MAX_DESCRIPTORS_PER_USER, 1, &(struct error){ 0 }) < 0)
		s->obstacle = "it has too many descriptors";
	else
		s->spec = buffer_steal(&text);
}

void survival_update(struct survival *s, const struct lease *lease, const struct session *session)
{
	SCOPED(saved) struct saved saved = { 0 };

	if (s->spec)
		s->obstacle = session_obstacle_to_saving(session);
	if (s->spec && !s->obstacle) {
		saved_put_bytes(&saved, lease, sizeof(*lease));
		saved_put_text(&saved, s->spec);
		session_save(session, &saved);
		if (handover_put(&s->handover, &saved) == 0)
			return;
		s->obstacle = "systemd's descriptor store has no room for it";
	}
	/* An earlier state must not come back, since it would miss what has changed. */
	survival_cancel(s);
}

int survival_read(struct saved *saved, struct lease *ret_lease, struct start_spec *into,
		  struct error *err)
{
	AUTO_JSON struct json_object *json = NULL;
	struct json_reader reader = { .err = err };

	saved_get_bytes(saved, ret_lease, sizeof(*ret_lease));
	const char *text = saved_get_text(saved);
	if (!saved->failed && json_parse(text, strlen(text), SIZE_MAX, &json, err) == 0)
		start_spec_decode(&reader, json, into);
	return json && !reader.failed
		       ? 0
		       : error_set(err, -EPROTO, "this version cannot read its state");
}

void survival_cancel(struct survival *s)
{
	handover_withdraw(&s->handover);
	survival_clear(s);
}

void survival_clear(struct survival *s)
{
	handover_close(&s->handover);
	if (s->spec)
		quota_release(s->account, MAX_DESCRIPTORS_PER_USER, 1);
	free(STEAL(s->spec));
}
