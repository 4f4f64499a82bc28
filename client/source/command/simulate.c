#include "client/source/command/simulate.h"

#include <fcntl.h>

#include "client/source/profile/cachegrind.h"
#include "common/base/alloc.h"
#include "common/base/file.h"
#include "common/base/parse.h"
#include "common/base/text.h"

#define LOG_PREFIX "log."
#define COUNTS_PREFIX "counts."
#define SUMMARY_KEY "\nsummary:"
#define PIECE_BYTES 65536

struct simulation {
	char *directory;
	int directory_fd;
	struct strv command;
};

static char *find_valgrind(void)
{
	AUTO_FREE char *path = xstrdup(getenv("PATH") ?: "/usr/bin:/bin");

	for (char *rest = path, *folder; (folder = strsep(&rest, ":"));) {
		AUTO_FREE char *program = xasprintf("%s/valgrind", folder[0] ? folder : ".");

		if (access(program, X_OK) == 0)
			return STEAL(program);
	}
	return NULL;
}

int simulation_check(struct error *err)
{
	AUTO_FREE char *valgrind = find_valgrind();

	if (valgrind)
		return 0;
	error_fill(err, ERROR_METRIC_UNAVAILABLE, SIMULATED_METRIC,
		   SIMULATED_METRIC ": valgrind is not in $PATH");
	return error_advise(err, -ENOENT, "install it, as with apt install valgrind");
}

/* Valgrind expands %p to each process's id, so any other % is doubled. */
static void add_file_option(struct simulation *simulation, const char *option, const char *prefix)
{
	SCOPED(buffer) struct buffer word = { 0 };

	buffer_printf(&word, "%s=", option);
	for (const char *c = simulation->directory; *c; c++)
		buffer_append(&word, *c == '%' ? "%%" : c, *c == '%' ? 2 : 1);
	buffer_printf(&word, "/%s%%p", prefix);
	strv_add(&simulation->command, word.data);
}

static void wrap_command(struct simulation *simulation, const struct strv *command)
{
	static const char *const words[] = {
		"valgrind",          "--command-line-only=yes", /* a .valgrindrc must not change the
								   count */
		"--tool=cachegrind", "--cache-sim=no",          "--trace-children=yes", "--vgdb=no",
		"--verbose", /* for began_afresh */
	};

	FOREACH(word, &words[0], ARRAY_SIZE(words))
		strv_add(&simulation->command, *word);
	add_file_option(simulation, "--log-file", LOG_PREFIX);
	add_file_option(simulation, "--cachegrind-out-file", COUNTS_PREFIX);
	strv_add(&simulation->command, "--");
	strv_extend(&simulation->command, command);
}

int simulation_new(const struct strv *command, struct simulation **ret_simulation,
		   struct error *err)
{
	/* A relative path would move with the command's working directory. */
	const char *base = getenv("TMPDIR");
	AUTO_FREE char *directory =
		xasprintf("%s/perfmon-simulate.XXXXXX", base && base[0] == '/' ? base : "/tmp");

	int r = simulation_check(err);
	if (r < 0)
		return r;
	if (!mkdtemp(directory))
		return error_errno(err, "cannot make a directory for Valgrind, %s", directory);

	AUTO(simulation) struct simulation *simulation = NEW(struct simulation);
	simulation->directory = STEAL(directory);
	simulation->directory_fd = open(simulation->directory, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (simulation->directory_fd < 0)
		return error_errno(err, "cannot open %s", simulation->directory);
	wrap_command(simulation, command);
	*ret_simulation = STEAL(simulation);
	return 0;
}

void simulation_free(struct simulation *simulation)
{
	SCOPED(strv) struct strv names = { 0 };

	if (!simulation)
		return;
	file_list_at(simulation->directory_fd, ".", &names);
	FOREACH(name, names.items, names.n)
		unlinkat(simulation->directory_fd, *name, 0);
	close_fd(&simulation->directory_fd);
	rmdir(simulation->directory);
	free(simulation->directory);
	strv_clear(&simulation->command);
	free(simulation);
}

const struct strv *simulation_command(const struct simulation *simulation)
{
	return &simulation->command;
}

/* The start or the end of one of a process's files, which can be large. Empty if it is absent. */
static char *read_piece(const struct simulation *simulation, const char *prefix, const char *pid,
			bool from_end)
{
	AUTO_FREE char *name = xasprintf("%s%s", prefix, pid);
	AUTO_CLOSE int fd = openat(simulation->directory_fd, name, O_RDONLY | O_CLOEXEC);
	char *piece = xcalloc(PIECE_BYTES + 1, 1);

	if (fd >= 0) {
		off_t start = from_end ? lseek(fd, 0, SEEK_END) - PIECE_BYTES : 0;

		if (pread(fd, piece, PIECE_BYTES, MAX(start, 0)) < 0)
			piece[0] = '\0';
	}
	return piece;
}

/* The last line is "summary: N", and is cut short or absent unless the process has ended. */
static bool read_count(const struct simulation *simulation, const char *pid, uint64_t *ret_count)
{
	AUTO_FREE char *piece = read_piece(simulation, COUNTS_PREFIX, pid, true);
	char *line = strstr(piece, SUMMARY_KEY);

	return line && strchr(line + 1, '\n') &&
	       parse_u64(text_trim(line + strlen(SUMMARY_KEY)), ret_count) == 0;
}

/* Only a process that exec started loads the tool. A plain fork goes on from its parent's count. */
static bool began_afresh(const struct simulation *simulation, const char *pid)
{
	AUTO_FREE char *log = read_piece(simulation, LOG_PREFIX, pid, false);

	return strstr(log, "/cachegrind-") || strlen(log) == PIECE_BYTES;
}

static void add_total(const struct simulation *simulation, struct metrics *into)
{
	struct value *value = metrics_add(into, SIMULATED_METRIC, NULL, 0);
	SCOPED(strv) struct strv names = { 0 };
	bool counted = false, lost = false, forked = false;

	/* Every process opens a log when it starts, but writes its counts only when it ends. */
	file_list_at(simulation->directory_fd, ".", &names);
	FOREACH(name, names.items, names.n) {
		const char *pid = text_after(*name, LOG_PREFIX);
		uint64_t count;

		if (pid && read_count(simulation, pid, &count)) {
			value->number += (double)count;
			counted = true;
			forked |= !began_afresh(simulation, pid);
		} else if (pid) {
			lost = true;
		}
	}

	if (!counted)
		value_degrade(value, STATUS_NOT_COUNTED, "Valgrind wrote no count");
	else if (lost)
		value_degrade(value, STATUS_PARTIAL,
			      "a process was killed, or was still running at the end");
	else if (forked)
		string_set(&value->reason, "too high: a child that forked without exec also counts "
					   "what its parent had run until then");
}

void simulation_collect(const struct simulation *simulation, const struct start_spec *spec,
			struct simulated *into)
{
	double before = into->total.values ? into->total.values->number : 0;

	simulated_clear(into);
	add_total(simulation, &into->total);
	into->profile =
		cachegrind_read(simulation->directory_fd, spec->by_process, spec->by_function);

	const struct value *value = into->total.values;
	into->has_varied |=
		value->status != STATUS_COUNTED || (into->n_passes > 0 && value->number != before);
	into->n_passes++;
}

bool simulated_is_steady(const struct simulated *simulated)
{
	return simulated->n_passes >= 2 && !simulated->has_varied;
}

struct value *simulated_fill(const struct simulated *simulated, struct run *run)
{
	const struct value *total = simulated->total.values;
	struct value *value = metrics_find(&run->metrics, SIMULATED_METRIC)
				      ?: metrics_add(&run->metrics, SIMULATED_METRIC, NULL, 0);

	value->number = total->number;
	value->status = total->status;
	string_set(&value->reason, total->reason);
	profile_add_parts(simulated->profile, run);
	return value;
}

void simulated_clear(struct simulated *simulated)
{
	metrics_clear(&simulated->total);
	profile_free(STEAL(simulated->profile));
}
