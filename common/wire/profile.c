#include "common/wire/profile.h"

#include <limits.h>

#include "common/base/alloc.h"

static void encode_profile_row(struct json_writer *w, const struct profile *profile,
			       const struct profile_row *row)
{
	jw_object(w, NULL);
	jw_optional_uint(w, "pid", row->pid);
	jw_optional_string(w, "command", row->command);
	jw_string(w, "code", code_kind_names[row->code]);
	if (row->code == CODE_FILE)
		jw_uint(w, "file", row->file);
	if (row->code >= CODE_FILE)
		jw_uint(w, "address", row->address);
	jw_optional_uint(w, "mapsOf", row->maps_of);
	jw_array(w, "samples");
	FOREACH(samples, &row->samples[0], profile->n_events)
		jw_uint(w, NULL, *samples);
	jw_end_array(w);
	jw_end_object(w);
}

void encode_profile(struct json_writer *w, const char *key, const struct profile *profile)
{
	jw_object(w, key);
	jw_uint(w, "pid", profile->pid);
	jw_bool(w, "byProcess", profile->by_process);
	jw_bool(w, "byFunction", profile->by_function);
	jw_array(w, "events");
	FOREACH(event, &profile->events[0], profile->n_events) {
		jw_object(w, NULL);
		jw_string(w, "name", event->name);
		jw_uint(w, "period", event->period);
		jw_double(w, "weight", event->weight);
		jw_uint(w, "lost", event->lost);
		jw_optional_bool(w, "userOnly", event->is_user_only);
		jw_end_object(w);
	}
	jw_end_array(w);
	jw_array(w, "files");
	FOREACH(file, profile->files, profile->n_files) {
		jw_object(w, NULL);
		jw_string(w, "path", file->path);
		jw_optional_string(w, "buildId", file->build_id);
		jw_optional_uint(w, "inode", file->inode);
		jw_end_object(w);
	}
	jw_end_array(w);
	jw_array(w, "rows");
	FOREACH(row, profile->rows, profile->n_rows)
		encode_profile_row(w, profile, row);
	jw_end_array(w);
	jw_end_object(w);
}

static void decode_profile_row(struct json_reader *r, struct json_object *json,
			       struct profile *profile)
{
	struct json_object *samples = jr_array(r, json, "samples");
	struct profile_row *row = PUSH(profile->rows, profile->n_rows);

	row->pid = (int)jr_int(r, json, "pid", INT_MAX, 0);
	row->command = xstrdup(jr_string(r, json, "command"));
	row->code = jr_enum(r, json, "code", code_kind_names, ARRAY_SIZE(code_kind_names));
	row->file = jr_uint(r, json, "file");
	row->address = jr_uint(r, json, "address");
	row->maps_of = (int)jr_int(r, json, "mapsOf", INT_MAX, 0);
	if (row->code == CODE_FILE && row->file >= profile->n_files)
		jr_fail(r, "file", "an index into files");
	if (jr_length(samples) != profile->n_events)
		jr_fail(r, "samples", "a number for each event");
	for (size_t i = 0; !r->failed && i < profile->n_events; i++)
		row->samples[i] = jr_uint(r, json_object_array_get_idx(samples, i), NULL);
}

struct profile *decode_profile(struct json_reader *r, struct json_object *json)
{
	struct json_object *events = jr_array(r, json, "events"), *rows = jr_array(r, json, "rows");
	struct json_object *files = jr_array(r, json, "files");
	struct profile *profile = NEW(struct profile);

	profile->pid = (int)jr_int(r, json, "pid", INT_MAX, 0);
	profile->by_process = jr_bool(r, json, "byProcess", false);
	profile->by_function = jr_bool(r, json, "byFunction", false);
	if (jr_length(events) > PROFILE_MAX_EVENTS)
		jr_fail(r, "events", "a shorter list");
	for (size_t i = 0; !r->failed && i < jr_length(events); i++) {
		struct json_object *item = jr_element(r, events, i, "events");
		struct profile_event *event = &profile->events[profile->n_events++];

		jr_require(r, item, "name");
		event->name = xstrdup(jr_string(r, item, "name"));
		event->period = jr_uint(r, item, "period");
		event->weight = jr_double(r, item, "weight", 0);
		event->lost = jr_uint(r, item, "lost");
		event->is_user_only = jr_bool(r, item, "userOnly", false);
	}
	for (size_t i = 0; !r->failed && i < jr_length(files); i++) {
		struct json_object *item = jr_element(r, files, i, "files");
		struct profile_file *file = PUSH(profile->files, profile->n_files);

		jr_require(r, item, "path");
		file->path = xstrdup(jr_string(r, item, "path"));
		file->build_id = xstrdup(jr_string(r, item, "buildId"));
		file->inode = jr_uint(r, item, "inode");
	}
	for (size_t i = 0; !r->failed && i < jr_length(rows); i++)
		decode_profile_row(r, jr_element(r, rows, i, "rows"), profile);
	return profile;
}
