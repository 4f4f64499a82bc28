#include "client/source/tables/folder.h"

#include <fcntl.h>
#include <regex.h>
#include <sys/stat.h>

#include "common/base/alloc.h"
#include "common/base/cleanup.h"
#include "common/base/file.h"
#include "common/base/parse.h"
#include "common/base/text.h"

#define SUBFOLDER "/perfmond/pmu-events"
#define LARGEST_FILE_MIB 32
#define LONGEST_PATTERN 200
#define MIDR_VERSION UINT64_C(0x00f0000f) /* the variant and the revision */

const char *tables_named_folder(const char *named)
{
	const char *folder = named ?: getenv("PERFMON_TABLES");

	return folder && folder[0] ? folder : NULL;
}

char *tables_own_folder(const char *named)
{
	const char *data = getenv("XDG_DATA_HOME"), *home = getenv("HOME");

	if (tables_named_folder(named))
		return xstrdup(tables_named_folder(named));
	if (data && data[0] == '/')
		return xasprintf("%s" SUBFOLDER, data);
	return home && home[0] ? xasprintf("%s/.local/share" SUBFOLDER, home) : NULL;
}

static bool has_entries(const char *folder)
{
	SCOPED(strv) struct strv names = { 0 };

	return folder && file_list_at(AT_FDCWD, folder, &names) == 0 && names.n > 0;
}

char *tables_find_folder(const char *named)
{
	AUTO_FREE char *own = tables_own_folder(named);

	if (tables_named_folder(named) || has_entries(own))
		return STEAL(own);
	return has_entries(DATADIR SUBFOLDER) ? xstrdup(DATADIR SUBFOLDER) : NULL;
}

static bool midr_matches(const char *cpu_id, const char *pattern)
{
	uint64_t cpu, row;

	return parse_u64_or_hex(cpu_id, &cpu) == 0 && parse_u64_or_hex(pattern, &row) == 0 &&
	       (cpu & ~MIDR_VERSION) == (row & ~MIDR_VERSION) &&
	       (cpu & MIDR_VERSION) >= (row & MIDR_VERSION);
}

/* VENDOR-FAMILY-MODEL-STEPPING. A pattern may leave out the stepping. */
bool cpu_id_matches(const char *cpu_id, const char *pattern)
{
	size_t literal = strcspn(pattern, "([.*+?|\\^");
	regex_t regex;

	if (text_after(cpu_id, "0x"))
		return midr_matches(cpu_id, pattern);
	/* Compiling is slow, and counted repeats can take any amount of memory. */
	if (strncmp(cpu_id, pattern, literal - (literal > 0)) != 0 ||
	    strlen(pattern) > LONGEST_PATTERN || strpbrk(pattern, "{\\"))
		return false;

	AUTO_FREE char *whole = xasprintf("^(%s)(-[0-9A-F]+)?$", pattern);
	if (regcomp(&regex, whole, REG_EXTENDED | REG_NOSUB) != 0)
		return false;

	bool matches = regexec(&regex, cpu_id, 0, NULL, 0) == 0;
	regfree(&regex);
	return matches;
}

int tables_read_file(const char *path, struct buffer *into, struct error *err)
{
	const char *problem;
	struct stat status;

	if (stat(path, &status) < 0)
		return error_errno(err, "cannot read %s", path);
	if (!S_ISREG(status.st_mode))
		return error_set(err, -EINVAL, "%s is not a regular file", path);
	if (status.st_size > LARGEST_FILE_MIB << 20)
		return error_set(err, -EFBIG, "%s is larger than %d MiB", path, LARGEST_FILE_MIB);

	buffer_reserve(into, status.st_size + 1);
	int r = file_read_at(AT_FDCWD, path, LARGEST_FILE_MIB << 20, into);
	if (r < 0)
		return error_set(err, r, "cannot read %s: %s", path, strerror(-r));
	r = text_check_start(into->data, into->size, &problem);
	if (r < 0)
		return error_set(err, r, "%s: %s", path, problem);
	if (r > 0)
		buffer_consume(into, r);
	return 0;
}

/* The rows are: pattern, version, folder, type. The first that matches wins. */
static char *search_mapfile(char *text, const char *cpu_id, const char *architecture)
{
	for (char *line; (line = strsep(&text, "\n"));) {
		const char *pattern = text_trim(strsep(&line, ","));

		strsep(&line, ",");
		if (line && pattern[0] != '#' && cpu_id_matches(cpu_id, pattern))
			return xasprintf("%s/%s", architecture, text_trim(strsep(&line, ",")));
	}
	return NULL;
}

int tables_find_model(const char *folder, const char *cpu_id, char **ret_architecture,
		      char **ret_model, struct error *err)
{
	SCOPED(buffer) struct buffer text = { 0 };
	AUTO_FREE char *architecture =
		xasprintf("%s/%s", folder, text_after(cpu_id, "0x") ? "arm64" : "x86");
	AUTO_FREE char *mapfile = xasprintf("%s/mapfile.csv", architecture);

	*ret_architecture = *ret_model = NULL;
	int r = tables_read_file(mapfile, &text, err);
	if (r < 0)
		return r == -ENOENT ? 0 : r;
	*ret_model = search_mapfile(text.data, cpu_id, architecture);
	*ret_architecture = STEAL(architecture);
	return 0;
}
