#include "client/source/callstats/runner.h"

#include <fcntl.h>
#include <fts.h>
#include <inttypes.h>
#include <poll.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "client/source/callstats/trace.h"
#include "common/base/alloc.h"
#include "common/base/buffer.h"
#include "common/base/cleanup.h"
#include "common/base/log.h"
#include "common/base/text.h"

#define XVFB "testing/xvfb.py"
#define DEFAULT_BENCHMARK "v8.browsing_desktop"
#define CHUNK 65536
#define TAIL_SIZE 8192
#define POLL_MS 100

/* The runner's standard output. */
struct transcript {
	struct buffer unread; /* less than a line */
	struct buffer tail;   /* the latest lines that were not shown */
	bool verbose;
};

char *runner_find_checkout(const struct runner_options *options)
{
	static const char *const suffixes[] = { "", "/src" };

	FOREACH(suffix, suffixes, ARRAY_SIZE(suffixes)) {
		AUTO_FREE char *checkout = xasprintf("%s%s", options->chromium_dir ?: ".", *suffix);
		AUTO_FREE char *xvfb = xasprintf("%s/" XVFB, checkout);

		if (access(xvfb, F_OK) == 0)
			return STEAL(checkout);
	}
	return NULL;
}

static void add_option(struct strv *command, const char *flag, const char *value)
{
	if (!value)
		return;
	strv_add(command, flag);
	strv_add(command, value);
}

static void build_command(const struct runner_options *options, const char *checkout,
			  const char *directory, struct strv *command)
{
	AUTO_FREE char *repeats = xasprintf("%" PRIu64, options->repeats ?: 1);
	AUTO_FREE char *artifacts = xasprintf("%s/artifacts", directory);
	const char *benchmark = options->benchmark ?: DEFAULT_BENCHMARK;

	strv_add_once(command, "%s/" XVFB, checkout);
	strv_add_once(command, "%s/tools/perf/run_benchmark", checkout);
	strv_add(command, "run");
	add_option(command, "--story", options->story);
	add_option(command, "--pageset-repeat", repeats);
	add_option(command, "--output-dir", directory);
	add_option(command, "--intermediate-dir", artifacts);
	strv_add(command, benchmark);
	if (options->executable)
		add_option(command, "--browser-executable", options->executable);
	else
		add_option(command, "--browser", options->browser ?: "release");
	add_option(command, "--device", options->device);
	add_option(command, "--extra-browser-args", options->browser_args);
	add_option(command, "--js-flags", options->js_flags);
	/* Only V8's own benchmarks ask for the stats by themselves. */
	if (!text_after(benchmark, "v8."))
		add_option(command, "--extra-chrome-categories", "v8," TRACE_CATEGORY);
}

/* As in "[ RUN      ]" and "[       OK ]". */
static bool is_progress(const char *line)
{
	int length = 0;

	return sscanf(line, "[%*[ ]%*[A-Za-z0-9_]%*[ ]]%n", &length) == 0 && length > 0;
}

static void take_line(struct transcript *transcript, const char *line)
{
	AUTO_FREE char *safe = text_escape(line);
	struct buffer *tail = &transcript->tail;

	if (transcript->verbose || is_progress(line)) {
		fprintf(stderr, "%s\n", safe);
		return;
	}
	if (tail->size > TAIL_SIZE) {
		const char *cut = strchr(tail->data + tail->size - TAIL_SIZE, '\n');

		buffer_consume(tail, cut + 1 - tail->data);
	}
	buffer_printf(tail, "%s\n", safe);
}

static void take_lines(struct transcript *transcript, bool is_last)
{
	struct buffer *unread = &transcript->unread;
	size_t used = 0;

	while (used < unread->size) {
		char *line = unread->data + used, *end = memchr(line, '\n', unread->size - used);

		if (!end && !is_last && unread->size - used < CHUNK)
			break;
		end = end ?: unread->data + unread->size;
		used = MIN((size_t)(end - unread->data) + 1, unread->size);
		end[end > line && end[-1] == '\r' ? -1 : 0] = '\0';
		take_line(transcript, line);
	}
	if (used > 0)
		buffer_consume(unread, used);
}

/* Closes *fd at its end. */
static void read_some(int *fd, struct transcript *transcript, int timeout_ms)
{
	struct pollfd ready = { .fd = *fd, .events = POLLIN };

	if (poll(&ready, 1, timeout_ms) <= 0)
		return;

	ssize_t n = read(*fd, buffer_reserve(&transcript->unread, CHUNK), CHUNK);
	if (n > 0)
		buffer_commit(&transcript->unread, n);
	else
		close_fd(fd);
	take_lines(transcript, false);
}

/* A server that the runner starts, such as adb, can outlive it and keep the pipe open. */
static int follow(pid_t pid, int *fd, struct transcript *transcript, int *ret_status)
{
	pid_t ended;

	while ((ended = waitpid(pid, ret_status, *fd >= 0 ? WNOHANG : 0)) == 0)
		read_some(fd, transcript, POLL_MS);
	if (ended < 0)
		return -errno;
	read_some(fd, transcript, 0);
	take_lines(transcript, true);
	return 0;
}

static void become_runner(const struct strv *command, int out)
{
	prctl(PR_SET_PDEATHSIG, SIGTERM);
	/* Into a pipe, Python would hold back the progress until the end. */
	setenv("PYTHONUNBUFFERED", "1", 0);
	if (dup2(out, STDOUT_FILENO) >= 0)
		execv(command->items[0], command->items);
	log_error("cannot run %s: %s%s", command->items[0], strerror(errno),
		  errno == ENOENT ? "; is its interpreter, from depot_tools, on PATH?" : "");
	_exit(127);
}

static int run_command(const struct strv *command, struct transcript *transcript, int *ret_status,
		       struct error *err)
{
	int ends[2];

	if (pipe2(ends, O_CLOEXEC) < 0)
		return error_errno(err, "cannot make a pipe");

	AUTO_CLOSE int from = ends[0];
	AUTO_CLOSE int to = ends[1];
	signal(SIGCHLD, SIG_DFL); /* if it came ignored, the status would be lost */
	pid_t pid = fork();
	if (pid < 0)
		return error_errno(err, "cannot start %s", command->items[0]);
	if (pid == 0)
		become_runner(command, to);
	close_fd(&to);
	if (follow(pid, &from, transcript, ret_status) < 0)
		return error_errno(err, "cannot wait for %s", command->items[0]);
	return 0;
}

static void transcript_clear(struct transcript *transcript)
{
	buffer_clear(&transcript->unread);
	buffer_clear(&transcript->tail);
}

int runner_run(const struct runner_options *options, const char *checkout, char **ret_directory,
	       struct error *err)
{
	const char *parent = getenv("TMPDIR");
	AUTO_FREE char *directory =
		xasprintf("%s/runtime_call_stats_XXXXXX", parent && parent[0] ? parent : "/tmp");
	SCOPED(transcript) struct transcript transcript = { .verbose = options->verbose };
	SCOPED(strv) struct strv command = { 0 };
	int status = 0;

	if (!mkdtemp(directory))
		return error_errno(err, "cannot make %s", directory);
	build_command(options, checkout, directory, &command);
	AUTO_FREE char *line = strv_join(&command, " ");
	log_notice("running %s", line);

	int r = run_command(&command, &transcript, &status, err);
	if (r == 0 && status != 0) {
		fputs(transcript.tail.data ?: "", stderr);
		r = error_set(err, -ECANCELED, "the benchmark runner %s %d",
			      WIFEXITED(status) ? "exited with status" : "was killed by signal",
			      WIFEXITED(status) ? WEXITSTATUS(status) : WTERMSIG(status));
	}
	if (r < 0)
		return rmdir(directory) == 0
			       ? r
			       : error_advise(err, r, "its files are in %s", directory);
	*ret_directory = STEAL(directory);
	return 0;
}

void runner_clean(const char *directory, const struct strv *keep)
{
	AUTO_FREE char *root = xstrdup(directory);
	FTS *walk = fts_open((char *[]){ root, NULL }, FTS_PHYSICAL | FTS_XDEV | FTS_NOCHDIR, NULL);

	if (!walk) {
		log_warning("cannot clean %s: %s", directory, strerror(errno));
		return;
	}
	for (FTSENT *entry; (entry = fts_read(walk));) {
		if (entry->fts_info == FTS_D || strv_contains(keep, entry->fts_path))
			continue;
		if (remove(entry->fts_path) < 0 && errno != ENOTEMPTY)
			log_warning("cannot remove %s: %s", entry->fts_path, strerror(errno));
	}
	fts_close(walk);
}
