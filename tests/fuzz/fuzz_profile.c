/* The readers behind --by function: a profile, cachegrind's counts, a JIT's map, /proc/PID/maps. */
#include <assert.h>

#include "client/source/profile/cachegrind.h"
#include "client/source/profile/jit.h"
#include "client/source/profile/maps.h"
#include "common/base/alloc.h"
#include "common/wire/profile.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void divide(const struct profile *profile)
{
	SCOPED(run) struct run run = { 0 };

	metrics_add(&run.metrics, "cycles", NULL, 1000);
	profile_add_parts(profile, &run);
	assert(run.parts.n <= profile->n_rows + 1);
}

static void read_as_text(char *text, size_t size)
{
	AUTO(profile) struct profile *profile = NEW(struct profile);
	AUTO_FCLOSE FILE *file = fmemopen(text, size, "r");
	SCOPED(maps) struct maps maps = { 0 };

	*profile = (struct profile){ .by_process = size & 1,
				     .by_function = size & 2,
				     .events = { { xstrdup("cycles"), .period = 1, .weight = 1 } },
				     .n_events = 1 };
	for (uint64_t address = 1; address < 1 << 20; address *= 16)
		PUSH(profile->rows, profile->n_rows)->address = address;
	jit_read_names(profile, profile->rows, profile->n_rows, file);
	rewind(file);
	cachegrind_parse(profile, 1, file);
	divide(profile);

	maps_parse(&maps, 1, text);
	FOREACH(range, maps.ranges, maps.n)
		assert(profile_path_is_file(range->file.path));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	SCOPED(buffer) struct buffer text = { 0 };
	AUTO_JSON struct json_object *json = NULL;
	struct json_reader reader = { .err = &(struct error){ 0 } };

	if (size == 0)
		return 0;
	buffer_append(&text, data, size);
	if (json_parse(text.data, size, SIZE_MAX, &json, reader.err) == 0) {
		AUTO(profile) struct profile *profile = decode_profile(&reader, json);

		if (!reader.failed)
			divide(profile);
	}
	read_as_text(text.data, size);
	return 0;
}
