/*
 * perfmon-symbols: finds the names of functions for perfmonctl, which then need not load libdw,
 * and survives whatever a damaged binary does to it. client/source/profile/lookup.h describes the
 * questions. They come as one JSON object on stdin, and the answers go to stdout.
 */
#include "client/symbols/symbols.h"
#include "common/base/alloc.h"
#include "common/base/file.h"
#include "common/base/log.h"
#include "common/wire/json_reader.h"
#include "common/wire/json_writer.h"

#define LARGEST_INPUT ((size_t)256 << 20)
#define EXIT_TROUBLE 2

/* From the first of the paths that holds the right file. The first path's problem is the one told.
 */
static struct symbols *open_any(struct json_reader *r, struct json_object *file, struct error *why)
{
	const struct profile_file mapped = { .build_id = (char *)jr_string(r, file, "buildId"),
					     .inode = jr_uint(r, file, "inode") };
	SCOPED(strv) struct strv paths = { 0 };
	struct symbols *symbols = NULL;
	struct error ignored;

	jr_strv(r, file, "paths", &paths);
	for (size_t i = 0; !symbols && i < paths.n; i++)
		symbols_open(paths.items[i], &mapped, &symbols, i == 0 ? why : &ignored);
	return symbols;
}

static void answer_file(struct json_reader *r, struct json_object *file, struct json_writer *w)
{
	struct json_object *offsets = jr_array(r, file, "offsets");
	SCOPED(strv) struct strv all = { 0 };
	struct error why = { 0 };
	AUTO(symbols) struct symbols *symbols = open_any(r, file, &why);

	jw_object(w, NULL);
	jw_string(w, "remark", symbols ? symbols_remark(symbols) : why.message);
	if (symbols && jr_bool(r, file, "listAll", false))
		symbols_list(symbols, &all);
	for (size_t i = 0; symbols && i < jr_length(offsets); i++) {
		uint64_t offset = jr_uint(r, json_object_array_get_idx(offsets, i), NULL);

		strv_add(&all, symbols_name_at(symbols, offset) ?: "");
	}
	jw_strv(w, "names", &all);
	jw_end_object(w);
}

static int answer_all(struct error *err)
{
	SCOPED(buffer) struct buffer in = { 0 };
	SCOPED(buffer) struct buffer out = { 0 };
	AUTO_JSON struct json_object *json = NULL;
	struct json_reader reader = { .err = err };
	struct json_writer w = { .out = &out };

	int r = file_read_fd(STDIN_FILENO, LARGEST_INPUT, &in);
	if (r < 0)
		return error_set(err, r, "cannot read the questions: %s", strerror(-r));
	r = json_parse(in.data ?: "", in.size, SIZE_MAX, &json, err);
	if (r < 0)
		return r;

	struct json_object *files = jr_array(&reader, json, "files");
	jw_object(&w, NULL);
	jw_array(&w, "files");
	for (size_t i = 0; i < jr_length(files); i++)
		answer_file(&reader, jr_element(&reader, files, i, "files"), &w);
	jw_end_array(&w);
	jw_end_object(&w);
	if (reader.failed)
		return -EINVAL;
	r = file_write_all(STDOUT_FILENO, out.data, out.size);
	return r < 0 ? error_set(err, r, "cannot write the answers: %s", strerror(-r)) : 0;
}

int main(int argc, char **argv)
{
	struct error err = { 0 };

	if (argc > 1 || isatty(STDIN_FILENO))
		log_error("this program is run by perfmonctl, for --by function");
	else if (answer_all(&err) < 0)
		error_report(&err);
	else
		return EXIT_SUCCESS;
	return EXIT_TROUBLE;
}
