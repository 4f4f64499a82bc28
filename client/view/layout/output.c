#include "client/view/layout/output.h"

#include <fcntl.h>
#include <libgen.h>
#include <sys/file.h>
#include <sys/ioctl.h>
#include <sys/stat.h>

#include "common/base/alloc.h"
#include "common/base/file.h"
#include "common/base/log.h"
#include "common/base/strv.h"
#include "common/base/text.h"

#define OPEN_FLAGS (O_WRONLY | O_CREAT | O_CLOEXEC | O_NOCTTY)
#define MOST_HELD_BYTES (1 << 20) /* of a result's intervals */

struct output {
	struct view view;
	const struct printer *printer;
	enum output_mode mode;
	char *path; /* NULL for a standard stream */
	FILE *standard;
	/* view.out collects the text here, so that a format that fails prints nothing. */
	char *text;
	size_t size;
	const struct result *unprinted; /* in place of the text, if its format cannot fail */

	int fd; /* once a file is open */
};

static int write_error(const struct output *output, struct error *err)
{
	return error_errno(err, "cannot write to %s",
			   output->path
				   ?: output->standard == stdout ? "standard output"
								 : "standard error");
}

static int check_path(struct output *output, struct error *err)
{
	struct stat status;

	if (lstat(output->path, &status) < 0 || stat(output->path, &status) < 0) {
		AUTO_FREE char *copy = xstrdup(output->path);

		if (errno != ENOENT || !copy[0] || access(dirname(copy), W_OK | X_OK) < 0)
			return write_error(output, err);
		return 0;
	}
	errno = EISDIR;
	if (S_ISDIR(status.st_mode) || access(output->path, W_OK) < 0)
		return write_error(output, err);
	/* A device or a pipe cannot be replaced, and /dev/stdout may stand for a file that must
	 * not. */
	if (!S_ISREG(status.st_mode) || text_after(output->path, "/dev/std") ||
	    text_after(output->path, "/dev/fd/"))
		output->mode = OUTPUT_APPEND;
	return 0;
}

static void describe_terminal(struct view *view, int fd)
{
	const char *no_color = getenv("NO_COLOR");
	struct winsize size;

	if (ioctl(fd, TIOCGWINSZ, &size) < 0)
		return;
	view->columns = size.ws_col ?: 80;
	view->colour = !(no_color && no_color[0]) && !streq(getenv("TERM") ?: "", "dumb");
}

int output_open(const char *path, FILE *standard, enum output_mode mode, struct output **ret_output,
		struct error *err)
{
	AUTO(output) struct output *output = NEW(struct output);

	output->fd = -1;
	output->mode = mode;
	output->standard = standard;
	if (path && !streq(path, "-")) {
		output->path = xstrdup(path);
		int r = check_path(output, err);
		if (r < 0)
			return r;
	} else {
		describe_terminal(&output->view, fileno(standard));
	}

	output->view.out = open_memstream(&output->text, &output->size);
	if (!output->view.out)
		return write_error(output, err);
	*ret_output = STEAL(output);
	return 0;
}

int output_open_format(const char *path, FILE *standard, const struct format *format, bool live,
		       struct output **ret_output, struct error *err)
{
	enum output_mode mode = format->appends            ? OUTPUT_APPEND
				: live && format->interval ? OUTPUT_STREAM
							   : OUTPUT_REPLACE;

	int r = output_open(path ?: format->default_file, standard, mode, ret_output, err);
	if (r == 0)
		(*ret_output)->view.format = format;
	return r;
}

int output_open_report(const char *path, const char *format_name, const struct printer *printers,
		       struct output **ret_output, struct error *err)
{
	SCOPED(strv) struct strv names = { 0 };

	for (const struct printer *printer = printers; printer->format; printer++) {
		strv_add(&names, printer->format->name);
		if (!streq(printer->format->name, format_name ?: "table"))
			continue;
		int r = output_open(path, stdout, OUTPUT_REPLACE, ret_output, err);
		if (r == 0) {
			(*ret_output)->printer = printer;
			(*ret_output)->view.format = printer->format;
		}
		return r;
	}
	AUTO_FREE char *list = strv_join(&names, ", ");
	error_fill(err, ERROR_LOCAL, "", "this cannot be printed as \"%s\"", format_name);
	return error_advise(err, -EINVAL, "use one of: %s", list);
}

int output_report(struct output *output, const void *report, struct error *err)
{
	int r = output->printer->print(&output->view, report, err);

	return r < 0 ? r : output_commit(output, err);
}

void output_free(struct output *output)
{
	if (!output)
		return;
	if (output->view.out)
		fclose(output->view.out);
	close_fd(&output->fd);
	free(output->view.state);
	free(output->text);
	free(output->path);
	free(output);
}

bool output_is_file(const struct output *output)
{
	return output->path && output->mode != OUTPUT_APPEND;
}

struct view *output_view(struct output *output)
{
	return &output->view;
}

static bool print_straight(struct output *output, int fd)
{
	struct view view = output->view;

	view.out = fdopen(fcntl(fd, F_DUPFD_CLOEXEC, 0), "w");
	if (!view.out)
		return false;
	view.format->result(&view, STEAL(output->unprinted), &(struct error){ 0 });
	bool has_failed = ferror(view.out);
	return fclose(view.out) == 0 && !has_failed;
}

/* Move the collected text to fd. Leaves errno set on failure. */
static bool drain(struct output *output, int fd)
{
	if (output->unprinted)
		return print_straight(output, fd);
	if (fflush(output->view.out) != 0 || file_write_all(fd, output->text, output->size) < 0)
		return false;
	rewind(output->view.out);
	return true;
}

static bool write_in_place(struct output *output)
{
	if (!output->path)
		return fflush(output->standard) == 0 && drain(output, fileno(output->standard));

	if (output->fd < 0)
		output->fd = open(output->path,
				  OPEN_FLAGS | (output->mode == OUTPUT_APPEND ? O_APPEND : O_TRUNC),
				  0666);
	if (output->fd < 0)
		return false;

	if (output->mode != OUTPUT_APPEND)
		return drain(output, output->fd);

	/* O_APPEND alone keeps writers apart on a local disk, but not on NFS. */
	flock(output->fd, LOCK_EX);
	bool written = drain(output, output->fd);
	flock(output->fd, LOCK_UN);
	return written;
}

static bool replace_file(struct output *output)
{
	/* A symbolic link stays one, and the file keeps its permissions. */
	AUTO_FREE char *path = realpath(output->path, NULL) ?: xstrdup(output->path);
	AUTO_FREE char *temporary = xasprintf("%s.XXXXXX", path);
	mode_t mask = umask(0);
	struct stat old;

	umask(mask);
	AUTO_CLOSE int fd = mkostemp(temporary, O_CLOEXEC);
	if (fd < 0)
		return errno == EACCES && write_in_place(output);
	if (fchmod(fd, stat(path, &old) == 0 ? old.st_mode & 0777 : 0666 & ~mask) == 0 &&
	    drain(output, fd) && fsync(fd) == 0 && rename(temporary, path) == 0)
		return true;

	int cause = errno;
	unlink(temporary);
	errno = cause;
	return false;
}

int output_flush(struct output *output, struct error *err)
{
	if (output->path && output->mode == OUTPUT_REPLACE)
		return 0;
	return write_in_place(output) ? 0 : write_error(output, err);
}

int output_commit(struct output *output, struct error *err)
{
	if (output->path && output->mode == OUTPUT_REPLACE)
		return replace_file(output) ? 0 : write_error(output, err);
	return output_flush(output, err);
}

static int print_interval(struct output *output, const struct interval *interval, struct error *err)
{
	int r = output->view.format->interval(&output->view, interval, err);

	output->view.n_intervals++;
	return r;
}

int output_interval(struct output *output, const struct interval *interval, struct error *err)
{
	if (!output->view.format->interval)
		return 0;

	int r = print_interval(output, interval, err);
	return r < 0 ? r : output_flush(output, err);
}

int output_interval_json(struct output *output, const char *json, size_t size, struct error *err)
{
	fwrite(json, 1, size, output->view.out);
	output->view.n_intervals++;
	return output_flush(output, err);
}

static int print_stored_intervals(struct output *output, const struct result *result,
				  struct error *err)
{
	FOREACH(variant, result->variants, result->n_variants) {
		FOREACH(run, variant->runs, variant->n_runs) {
			output->view.variant_name = variant->name;
			output->view.run_index = run - variant->runs;
			FOREACH(interval, run->intervals, run->n_intervals) {
				int r = print_interval(output, interval, err);
				if (r >= 0 && ftell(output->view.out) > MOST_HELD_BYTES)
					r = output_flush(output, err);
				if (r < 0)
					return r;
			}
		}
	}
	return 0;
}

int output_result(struct output *output, const struct result *result, struct error *err)
{
	int r = 0;

	if (output->view.format->interval && output->view.n_intervals == 0)
		r = print_stored_intervals(output, result, err);
	if (output->view.format->cannot_fail)
		output->unprinted = result;
	else if (r >= 0)
		r = output->view.format->result(&output->view, result, err);
	if (r >= 0)
		r = output_commit(output, err);

	if (!output->view.format->shows_warnings)
		FOREACH(warning, result->warnings.items, result->warnings.n)
			log_warning("%s", *warning);
	return r;
}
