#include "client/source/profile/cachegrind.h"

#include <fcntl.h>
#include <limits.h>

#include "client/source/profile/lookup.h"
#include "common/base/alloc.h"
#include "common/base/file.h"
#include "common/base/parse.h"
#include "common/base/text.h"

/* As the kernel cuts it, so that sampled processes have the same names. */
#define COMMAND_LENGTH 15
#define LOADED " Reading syms from "
#define REMARK_NO_NAME "Valgrind found no symbol: the file is stripped, or the code lies in none"

static FILE *open_in(int folder_fd, const char *prefix, const char *pid)
{
	AUTO_FREE char *name = xasprintf("%s%s", prefix, pid);
	int fd = openat(folder_fd, name, O_RDONLY | O_CLOEXEC);

	return fd < 0 ? NULL : fdopen(fd, "r");
}

static char *command_name(char *words)
{
	const char *program = strsep(&words, " "), *slash = strrchr(program, '/');

	return xasprintf("%.*s", COMMAND_LENGTH, slash ? slash + 1 : program);
}

static struct profile_row *begin_function(struct profile *profile, int pid, const char *command,
					  const char *name)
{
	struct profile_row *row = PUSH(profile->rows, profile->n_rows);
	bool has_name = !streq(name, "???");

	*row = (struct profile_row){
		.pid = pid,
		.command = profile->by_process ? xstrdup(command ?: PROFILE_UNKNOWN) : NULL,
		.function = profile->by_function && has_name ? profile_keep(profile, name) : NULL,
		.remark = profile->by_function && !has_name ? REMARK_NO_NAME : NULL,
	};
	return row;
}

/* "fn=NAME" is followed by lines of "LINE COUNT". A function comes once for each source file. */
void cachegrind_parse(struct profile *profile, int pid, FILE *counts)
{
	AUTO_FREE char *line = NULL;
	AUTO_FREE char *command = NULL;
	size_t capacity = 0, first = profile->n_rows;
	struct profile_row *row = NULL;
	uint64_t count;

	for (ssize_t length; (length = getline(&line, &capacity, counts)) > 0;) {
		bool is_whole = line[length - 1] == '\n';
		char *text = text_trim(line), *rest;

		if (text_after(text, "summary:") && is_whole)
			return;
		if ((rest = (char *)text_after(text, "cmd: ")) && !command) {
			command = command_name(rest);
		} else if ((rest = (char *)text_after(text, "fn="))) {
			if (!row || profile->by_function)
				row = begin_function(profile, pid, command, rest);
		} else if (row && parse_u64(strsep(&text, " "), &count) == 0 && text &&
			   parse_u64(strsep(&text, " "), &count) == 0) {
			row->samples[0] += count;
		}
	}
	while (profile->n_rows > first)
		free(profile->rows[--profile->n_rows].command);
}

/* Cachegrind does not say which binary a function is in, but its log lists those that it loaded. */
static void read_binaries(struct profile *profile, FILE *log, struct strv *into)
{
	AUTO_FREE char *line = NULL;
	size_t capacity = 0;

	while (log && getline(&line, &capacity, log) > 0) {
		char *found = strstr(line, LOADED);
		char *path = found ? text_trim(found + strlen(LOADED)) : NULL;

		/* Valgrind's tool has a C library of its own, which the program never runs. */
		if (path && !strstr(path, "/cachegrind-")) {
			profile_add_file(profile, &(struct profile_file){ .path = path });
			strv_add(into, path);
		}
	}
}

/* The rows of one process, and what it had loaded, its program first. */
struct simulated_process {
	size_t first_row, n_rows;
	struct strv binaries;
};

static int compare_names(const void *left, const void *right)
{
	return strcmp(*(char *const *)left, *(char *const *)right);
}

static void find_binaries(struct profile *profile, const struct lookups *lookups,
			  const struct simulated_process *process)
{
	FOREACH(path, process->binaries.items, process->binaries.n) {
		size_t index = profile_add_file(profile, &(struct profile_file){ .path = *path });
		const struct strv *names = &lookups->items[index].names;
		const char *binary = lookup_binary_name(profile, &profile->files[index]);

		for (size_t i = 0; names->n > 0 && i < process->n_rows; i++) {
			struct profile_row *row = &profile->rows[process->first_row + i];

			if (row->function && !row->binary &&
			    bsearch(&row->function, names->items, names->n, sizeof(char *),
				    compare_names))
				row->binary = binary;
		}
	}
}

struct profile *cachegrind_read(int folder_fd, bool by_process, bool by_function)
{
	SCOPED(strv) struct strv names = { 0 };
	SCOPED(lookups) struct lookups lookups = { 0 };
	AUTO_FREE struct simulated_process *processes = NULL;
	size_t n_processes = 0;
	uint64_t pid;

	if (!by_process && !by_function)
		return NULL;
	struct profile *profile = NEW(struct profile);
	*profile = (struct profile){
		.by_process = by_process,
		.by_function = by_function,
		.is_exact = true,
		.events = { { xstrdup("simulated-instructions"), .period = 1, .weight = 1 } },
		.n_events = 1,
	};

	file_list_at(folder_fd, ".", &names);
	FOREACH(name, names.items, names.n) {
		const char *number = text_after(*name, "counts.");
		if (!number || parse_u64(number, &pid) < 0 || pid > INT_MAX)
			continue;

		AUTO_FCLOSE FILE *counts = open_in(folder_fd, "counts.", number);
		AUTO_FCLOSE FILE *log = by_function ? open_in(folder_fd, "log.", number) : NULL;
		struct simulated_process *process = PUSH(processes, n_processes);

		process->first_row = profile->n_rows;
		if (counts)
			cachegrind_parse(profile, (int)pid, counts);
		process->n_rows = profile->n_rows - process->first_row;
		read_binaries(profile, log, &process->binaries);
	}

	FOREACH(file, profile->files, profile->n_files)
		*PUSH(lookups.items, lookups.n) =
			(struct lookup){ .file = file, .lists_all = true };
	/* Without an answer, the functions merely lack their binaries. */
	lookups_answer(&lookups, &(struct error){ 0 });
	FOREACH(lookup, lookups.items, lookups.n)
		strv_sort(&lookup->names);
	FOREACH(process, processes, n_processes) {
		if (lookups.items)
			find_binaries(profile, &lookups, process);
		strv_clear(&process->binaries);
	}
	return profile;
}
