#include "client/source/tables/install.h"

#include <fcntl.h>
#include <ftw.h>
#include <glob.h>
#include <spawn.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "client/source/tables/folder.h"
#include "common/base/alloc.h"
#include "common/base/cleanup.h"
#include "common/base/file.h"
#include "common/base/log.h"
#include "common/base/text.h"

#define ORIGIN_FILE "ORIGIN"
#define PACKAGE_PREFIX "linux-source-"
#define OTHER_SOURCE "give a Linux source tree or tarball: " TABLES_COMMAND " PATH"
#define DEEPEST_FOLDER 4
#define LONGEST_LISTING 65536

static const char *const architectures[] = { "x86", "arm64" };

/* The work is done in a folder inside the tables' own, so that renaming can finish it. */
struct stage {
	char *path;
};

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *place)
{
	remove(path);
	return 0;
}

static void remove_tree(const char *path)
{
	nftw(path, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
}

static void stage_clear(struct stage *stage)
{
	if (stage->path)
		remove_tree(stage->path);
	free(stage->path);
}

/* Run a program in the stage. It reports its own troubles; its output goes to the file "output". */
static int run_in_stage(const struct stage *stage, const char *const *words, struct error *err)
{
	posix_spawn_file_actions_t actions;
	int status = 0;
	pid_t pid;

	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_addchdir_np(&actions, stage->path);
	posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
	posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, "output",
					 O_WRONLY | O_CREAT | O_TRUNC, 0600);
	int error = posix_spawnp(&pid, words[0], &actions, NULL, (char *const *)words, environ);
	posix_spawn_file_actions_destroy(&actions);
	if (error)
		return error_set(err, -error, "cannot run %s: %s", words[0], strerror(error));
	TEMP_FAILURE_RETRY(waitpid(pid, &status, 0));
	return status == 0 ? 0 : error_set(err, -EIO, "%s failed", words[0]);
}
#define RUN_IN_STAGE(stage, err, ...)                                                              \
	run_in_stage((stage), (const char *const[]){ __VA_ARGS__, NULL }, (err))

/* The first path below `folder` that matches, or NULL. The pattern may have braces. */
static char *find_below(const char *folder, const char *pattern)
{
	SCOPED(buffer) struct buffer whole = { 0 };
	glob_t found;

	for (const char *c = folder; *c; c++)
		buffer_printf(&whole, strchr("*?[]{},\\", *c) ? "\\%c" : "%c", *c);
	buffer_printf(&whole, "/%s", pattern);

	char *path =
		glob(whole.data, GLOB_BRACE, NULL, &found) == 0 ? xstrdup(found.gl_pathv[0]) : NULL;
	globfree(&found);
	return path;
}

static int download_newest(const struct stage *stage, char **ret_package, struct error *err)
{
	SCOPED(buffer) struct buffer listing = { 0 };
	AUTO_FREE char *output = xasprintf("%s/output", stage->path);
	const char *newest = NULL;

	int r = RUN_IN_STAGE(stage, err, "apt-cache", "pkgnames", PACKAGE_PREFIX);
	if (r < 0)
		return error_advise(err, r, OTHER_SOURCE);
	file_read_at(AT_FDCWD, output, LONGEST_LISTING, &listing);
	for (char *rest = listing.data; rest;) {
		const char *name = strsep(&rest, "\n");
		const char *version = text_after(name, PACKAGE_PREFIX) ?: "";

		if (version[0] && !version[strspn(version, "0123456789.")] &&
		    (!newest || strverscmp(name, newest) > 0))
			newest = name;
	}
	if (!newest) {
		error_fill(err, ERROR_LOCAL, "", "apt knows no " PACKAGE_PREFIX "VERSION package");
		return error_advise(err, -ENOENT, "have apt-get update run, or " OTHER_SOURCE);
	}

	log_notice("downloading %s", newest);
	r = RUN_IN_STAGE(stage, err, "apt-get", "download", "-qq", newest);
	*ret_package = r == 0 ? find_below(stage->path, "*.deb") : NULL;
	if (*ret_package)
		return 0;
	error_fill(err, ERROR_LOCAL, "", "cannot download %s", newest);
	return error_advise(err, -EIO, "have apt-get update run, or " OTHER_SOURCE);
}

static int unpack(const struct stage *stage, const char *archive, struct error *err)
{
	AUTO_FREE char *tarball = NULL;

	log_notice("unpacking %s", basename(archive));
	if (streq(strrchr(archive, '.') ?: "", ".deb")) {
		int r = RUN_IN_STAGE(stage, err, "dpkg-deb", "--extract", archive, "package");
		if (r < 0)
			return r;
		tarball = find_below(stage->path, "package/usr/src/{,*/}" PACKAGE_PREFIX "*.tar.*");
		if (!tarball)
			return error_set(err, -ENOENT, "it holds no source of Linux");
	}
	return RUN_IN_STAGE(stage, err, "tar", "--extract", "--file", tarball ?: archive,
			    "--no-same-owner", "--no-same-permissions", "--wildcards",
			    "*pmu-events/arch/*");
}

static int write_file(const char *path, const char *text, size_t size, struct error *err)
{
	int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0644);

	if (fd < 0)
		return error_errno(err, "cannot write %s", path);

	int r = file_write_all(fd, text, size);
	if (close(fd) < 0 && r == 0)
		r = -errno;
	return r < 0 ? error_set(err, r, "cannot write %s: %s", path, strerror(-r)) : 0;
}

/* Only folders, JSON and CSV are taken, and no link is followed. */
static int copy_tables(const char *from, const char *to, unsigned depth, struct error *err)
{
	SCOPED(strv) struct strv names = { 0 };
	SCOPED(buffer) struct buffer text = { 0 };
	const char *suffix = strrchr(from, '.') ?: "";
	struct stat status;

	if (lstat(from, &status) < 0)
		return errno == ENOENT ? 0 : error_errno(err, "cannot read %s", from);
	if (S_ISREG(status.st_mode) && (streq(suffix, ".json") || streq(suffix, ".csv")))
		return tables_read_file(from, &text, err)
			       ?: write_file(to, text.data, text.size, err);
	if (!S_ISDIR(status.st_mode) || depth > DEEPEST_FOLDER)
		return 0;
	if (mkdir(to, 0755) < 0)
		return error_errno(err, "cannot make %s", to);

	int r = file_list_at(AT_FDCWD, from, &names);
	if (r < 0)
		return error_set(err, r, "cannot read %s: %s", from, strerror(-r));
	for (size_t i = 0; r == 0 && i < names.n; i++) {
		AUTO_FREE char *inner_from = xasprintf("%s/%s", from, names.items[i]);
		AUTO_FREE char *inner_to = xasprintf("%s/%s", to, names.items[i]);

		r = copy_tables(inner_from, inner_to, depth + 1, err);
	}
	return r;
}

/* Copy each architecture's tables in a tree to new-ARCHITECTURE in the stage. */
static int gather(const struct stage *stage, const char *tree, struct error *err)
{
	AUTO_FREE char *arch = find_below(
		tree, "{,arch/,{,*/}{tools/perf/,}pmu-events/arch/}{x86,arm64}/mapfile.csv");
	int r = 0;

	if (!arch)
		return error_set(err, -ENOENT, "it has no tools/perf/pmu-events/arch");
	*strrchr(arch, '/') = '\0';
	*strrchr(arch, '/') = '\0';
	for (size_t i = 0; r == 0 && i < ARRAY_SIZE(architectures); i++) {
		AUTO_FREE char *from = xasprintf("%s/%s", arch, architectures[i]);
		AUTO_FREE char *to = xasprintf("%s/new-%s", stage->path, architectures[i]);

		r = copy_tables(from, to, 0, err);
	}
	return r;
}

static int move_into_place(const struct stage *stage, const char *folder, struct error *err)
{
	FOREACH(name, architectures, ARRAY_SIZE(architectures)) {
		AUTO_FREE char *fresh = xasprintf("%s/new-%s", stage->path, *name);
		AUTO_FREE char *old = xasprintf("%s/old-%s", stage->path, *name);
		AUTO_FREE char *place = xasprintf("%s/%s", folder, *name);

		if (access(fresh, F_OK) < 0)
			continue;
		if ((rename(place, old) < 0 && errno != ENOENT) || rename(fresh, place) < 0)
			return error_errno(err, "cannot replace %s", place);
	}
	return 0;
}

char *tables_origin(const char *folder)
{
	return file_read_text("%s/" ORIGIN_FILE, folder);
}

/* Tables that this command did not put there may be somebody's work. */
static int check_ownership(const char *folder, struct error *err)
{
	AUTO_FREE char *origin = tables_origin(folder);
	AUTO_FREE char *present = find_below(folder, "{x86,arm64}/*");

	if (origin || !present)
		return 0;
	error_fill(err, ERROR_LOCAL, "", "%s holds tables that were not installed by this command",
		   folder);
	return error_advise(err, -EEXIST,
			    "use them as they are, or name another folder with --tables");
}

static int fill_folder(const char *source, const char *folder, struct error *err)
{
	SCOPED(stage) struct stage stage = { xasprintf("%s/.install", folder) };
	AUTO_FREE char *package = NULL, *origin_path = xasprintf("%s/" ORIGIN_FILE, folder);
	struct stat status;

	/* An interrupted installation leaves it behind. */
	remove_tree(stage.path);
	if (mkdir(stage.path, 0755) < 0)
		return error_errno(err, "cannot write to %s", folder);

	int r = source ? 0 : download_newest(&stage, &package, err);
	if (r < 0)
		return r;
	source = source ?: package;

	bool is_tree = stat(source, &status) == 0 && S_ISDIR(status.st_mode);
	r = is_tree ? 0 : unpack(&stage, source, err);
	if (r == 0)
		r = gather(&stage, is_tree ? source : stage.path, err);
	if (r < 0) {
		error_fill_prefix(err, "cannot take tables from %s", source);
		return error_advise(err, r, OTHER_SOURCE);
	}

	AUTO_FREE char *origin = xasprintf("%s\n", package ? basename(package) : source);
	return write_file(origin_path, origin, strlen(origin), err)
		       ?: move_into_place(&stage, folder, err);
}

int tables_install(const char *source, const char *folder, struct error *err)
{
	AUTO_FREE char *whole_source = source ? realpath(source, NULL) : NULL;

	if (source && !whole_source)
		return error_errno(err, "cannot read %s", source);
	int r = file_make_directories(folder, 0755);
	if (r < 0)
		return error_set(err, r, "cannot make %s: %s", folder, strerror(-r));

	AUTO_FREE char *whole_folder = realpath(folder, NULL);
	AUTO_CLOSE int lock = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (!whole_folder || lock < 0)
		return error_errno(err, "cannot open the folder %s", folder);
	TEMP_FAILURE_RETRY(flock(lock, LOCK_EX));
	return check_ownership(whole_folder, err) ?: fill_folder(whole_source, whole_folder, err);
}
