#include "client/source/profile/functions.h"

#include "client/source/profile/jit.h"
#include "client/source/profile/lookup.h"
#include "common/base/alloc.h"
#include "common/base/clock.h"
#include "common/base/file.h"
#include "common/base/text.h"
#include "common/wire/profile.h"

#define PID_KEY "\nPid:"

static int pid_behind(int pidfd)
{
	AUTO_FREE char *text = file_read_text("/proc/self/fdinfo/%d", pidfd);
	const char *line = text ? strstr(text, PID_KEY) : NULL;

	return line ? (int)MAX(strtol(line + strlen(PID_KEY), NULL, 10), 0) : 0;
}

void functions_begin(struct functions *functions, const struct start_spec *spec, int pidfd)
{
	const struct target_spec *target = &spec->target;

	functions->is_wanted = spec->by_function;
	functions->began_ns = clock_realtime_ns();
	if (!spec->by_function || target->on_exec)
		return;
	functions->pid = target->pidfd ? pid_behind(pidfd) : target->pid;
	if (functions->pid > 0)
		maps_take(&functions->maps, functions->pid, target->children);
}

/* In a pid namespace, our numbers are not the daemon's. Only the target's is known for sure. */
static int our_pid(const struct functions *functions, const struct profile *profile, int pid)
{
	return pid == profile->pid && functions->pid > 0 ? functions->pid : pid;
}

/* Move the rows that lie in a file that was mapped before the profile began. */
static void apply_maps(const struct functions *functions, struct profile *profile)
{
	FOREACH(row, profile->rows, profile->n_rows) {
		if (row->code != CODE_MEMORY || !row->maps_of)
			continue;

		int pid = our_pid(functions, profile, row->maps_of);
		const struct code_range *range = maps_find(&functions->maps, pid, row->address);
		if (range) {
			row->code = CODE_FILE;
			row->file = profile_add_file(profile, &range->file);
			row->address = row->address - range->start + range->offset;
		} else if (!maps_have_process(&functions->maps, pid)) {
			row->code = CODE_ANY;
			row->remark = "what its process had mapped could not be read";
		}
	}
}

/* The rows of one file, or of one process's memory, come together. */
static size_t space_of(const struct profile_row *row)
{
	return row->code == CODE_FILE ? row->file : (size_t)row->pid;
}

static int compare_places(const void *left, const void *right)
{
	const struct profile_row *a = left, *b = right;

	return (int)a->code - (int)b->code
		       ?: (space_of(a) > space_of(b)) - (space_of(a) < space_of(b))
			  ?: (a->address > b->address) - (a->address < b->address);
}

static size_t length_of_space(const struct profile *profile, size_t first)
{
	const struct profile_row *rows = &profile->rows[first];
	size_t n = 1;

	while (first + n < profile->n_rows && rows[n].code == rows->code &&
	       space_of(&rows[n]) == space_of(rows))
		n++;
	return n;
}

static bool needs_lookup(const struct profile *profile, const struct profile_row *row)
{
	return row->code == CODE_FILE && !streq(profile->files[row->file].path, PROFILE_VDSO);
}

static void ask_about(struct lookups *lookups, const struct profile_file *file, int pid,
		      const struct profile_row *rows, size_t n)
{
	struct lookup *lookup = PUSH(lookups->items, lookups->n);

	*lookup = (struct lookup){ .file = file, .pid = pid };
	FOREACH(row, rows, n)
		*PUSH(lookup->offsets, lookup->n_offsets) = row->address;
}

static void take_answer(struct profile *profile, const struct lookup *lookup,
			struct profile_row *rows)
{
	const char *binary = lookup_binary_name(profile, lookup->file);
	const char *remark = profile_keep(profile, lookup->remark);

	for (size_t i = 0; i < lookup->n_offsets; i++) {
		rows[i].binary = binary;
		if (i < lookup->names.n && lookup->names.items[i][0])
			rows[i].function = profile_keep(profile, lookup->names.items[i]);
		else
			rows[i].remark = remark;
	}
}

static void name_rows(const struct functions *functions, struct profile *profile,
		      struct strv *warnings)
{
	SCOPED(lookups) struct lookups lookups = { 0 };
	struct error why = { 0 };

	apply_maps(functions, profile);
	if (profile->n_rows > 1)
		qsort(profile->rows, profile->n_rows, sizeof(*profile->rows), compare_places);
	for (size_t i = 0, n; i < profile->n_rows; i += n) {
		struct profile_row *rows = &profile->rows[i];

		n = length_of_space(profile, i);
		if (needs_lookup(profile, rows))
			ask_about(&lookups, &profile->files[rows->file], functions->pid, rows, n);
		else if (rows->code == CODE_MEMORY)
			jit_name_rows(profile, rows, n, our_pid(functions, profile, rows->pid),
				      rows->maps_of ? 0 : functions->began_ns);
	}
	if (lookups_answer(&lookups, &why) < 0)
		strv_add_once(warnings, "functions have no names: %s", why.message);

	const struct lookup *next = lookups.items;
	for (size_t i = 0; i < profile->n_rows;) {
		struct profile_row *row = &profile->rows[i];

		if (next && needs_lookup(profile, row)) {
			take_answer(profile, next, row);
			i += next++->n_offsets;
			continue;
		}
		if (row->code == CODE_FILE)
			row->function = PROFILE_VDSO;
		i++;
	}
}

int functions_finish(struct functions *functions, struct connection *connection, const char *id,
		     struct run *run, struct strv *warnings, struct error *err)
{
	SCOPED(varlink_message) struct varlink_message reply = { 0 };
	struct json_reader reader = { .err = err };

	if (!functions->is_wanted)
		return 0;
	int r = connection_call_id(connection, "ReadProfile", id, &reply, err);
	if (r == -EREMOTEIO || r == -ECONNRESET) {
		strv_add_once(warnings, "there are no parts by function: %s", err->message);
		return 0;
	}
	if (r < 0)
		return r;

	AUTO(profile)
	struct profile *profile =
		decode_profile(&reader, jr_object(&reader, reply.parameters, "profile"));
	r = connection_check_reply(&reader);
	if (r < 0)
		return r;
	name_rows(functions, profile, warnings);
	profile_add_parts(profile, run);
	return 0;
}

void functions_clear(struct functions *functions)
{
	maps_clear(&functions->maps);
}
