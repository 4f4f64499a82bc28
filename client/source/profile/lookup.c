#include "client/source/profile/lookup.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include "common/base/alloc.h"
#include "common/base/file.h"
#include "common/base/text.h"
#include "common/wire/json_reader.h"
#include "common/wire/json_writer.h"

#define PROGRAM "perfmon-symbols"
#define LARGEST_ANSWER ((size_t)1 << 30)
#define DELETED " (deleted)" /* the kernel adds it to a path */

static char *plain_path(const struct profile_file *file)
{
	size_t length = strlen(file->path), mark = strlen(DELETED);
	bool is_marked = length > mark && streq(file->path + length - mark, DELETED);

	return xstrndup(file->path, is_marked ? length - mark : length);
}

const char *lookup_binary_name(struct profile *profile, const struct profile_file *file)
{
	AUTO_FREE char *path = plain_path(file);
	const char *slash = strrchr(path, '/');

	return profile_keep(profile, slash ? slash + 1 : path);
}

static void write_question(struct json_writer *w, const struct lookup *lookup)
{
	const struct profile_file *file = lookup->file;
	SCOPED(strv) struct strv paths = { 0 };
	AUTO_FREE char *path = plain_path(file);

	strv_add(&paths, path);
	/* A process that lives still has its own root, and its program even if that was deleted. */
	if (lookup->pid > 0 && (file->build_id || file->inode)) {
		strv_add_once(&paths, "/proc/%d/root%s", lookup->pid, path);
		strv_add_once(&paths, "/proc/%d/exe", lookup->pid);
	}
	jw_object(w, NULL);
	jw_strv(w, "paths", &paths);
	jw_optional_string(w, "buildId", file->build_id);
	jw_optional_uint(w, "inode", file->inode);
	jw_optional_bool(w, "listAll", lookup->lists_all);
	jw_array(w, "offsets");
	FOREACH(offset, lookup->offsets, lookup->n_offsets)
		jw_uint(w, NULL, *offset);
	jw_end_array(w);
	jw_end_object(w);
}

static int run_symbols(const struct buffer *question, struct buffer *answer, struct error *err)
{
	AUTO_FREE char *program = file_find_program(PROGRAM);
	AUTO_CLOSE int in = memfd_create("questions", MFD_CLOEXEC);
	posix_spawn_file_actions_t actions;
	int out[2];
	pid_t child;

	if (!program)
		return error_set(err, -ENOENT, PROGRAM " is not installed beside perfmonctl");
	if (in < 0 || file_write_all(in, question->data, question->size) < 0 ||
	    lseek(in, 0, SEEK_SET) < 0 || pipe2(out, O_CLOEXEC) < 0)
		return error_errno(err, "cannot prepare to run " PROGRAM);

	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_adddup2(&actions, in, STDIN_FILENO);
	posix_spawn_file_actions_adddup2(&actions, out[1], STDOUT_FILENO);
	int r = -posix_spawn(&child, program, &actions, NULL, (char *[]){ program, NULL }, environ);
	posix_spawn_file_actions_destroy(&actions);
	close(out[1]);
	bool runs = r == 0;
	if (runs)
		r = file_read_fd(out[0], LARGEST_ANSWER, answer);
	close(out[0]);
	if (runs)
		TEMP_FAILURE_RETRY(waitpid(child, NULL, 0));
	if (r < 0)
		return error_set(err, r, "cannot run %s: %s", program, strerror(-r));
	return answer->size > 0 ? 0 : error_set(err, -EIO, PROGRAM " ended without an answer");
}

static int read_answers(struct lookups *lookups, const struct buffer *text, struct error *err)
{
	AUTO_JSON struct json_object *json = NULL;
	struct json_reader reader = { .err = err };

	int r = json_parse(text->data, text->size, SIZE_MAX, &json, err);
	struct json_object *files = r < 0 ? NULL : jr_array(&reader, json, "files");
	for (size_t i = 0; r == 0 && i < lookups->n; i++) {
		struct json_object *file = jr_element(&reader, files, i, "files");

		jr_strv(&reader, file, "names", &lookups->items[i].names);
		lookups->items[i].remark = xstrdup(jr_string(&reader, file, "remark"));
		r = jr_status(&reader);
	}
	return r < 0 ? error_prefix(err, r, "cannot read the answer of " PROGRAM) : 0;
}

int lookups_answer(struct lookups *lookups, struct error *err)
{
	SCOPED(buffer) struct buffer question = { 0 };
	SCOPED(buffer) struct buffer answer = { 0 };
	struct json_writer w = { .out = &question };

	if (lookups->n == 0)
		return 0;
	jw_object(&w, NULL);
	jw_array(&w, "files");
	FOREACH(lookup, lookups->items, lookups->n)
		write_question(&w, lookup);
	jw_end_array(&w);
	jw_end_object(&w);

	int r = run_symbols(&question, &answer, err) ?: read_answers(lookups, &answer, err);
	FOREACH(lookup, lookups->items, r < 0 ? lookups->n : 0) {
		strv_clear(&lookup->names);
		string_set(&lookup->remark, err->message);
	}
	return r;
}

void lookups_clear(struct lookups *lookups)
{
	FOREACH(lookup, lookups->items, lookups->n) {
		free(lookup->offsets);
		strv_clear(&lookup->names);
		free(lookup->remark);
	}
	free(lookups->items);
	*lookups = (struct lookups){ 0 };
}
