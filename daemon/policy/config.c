#include "daemon/policy/config.h"

#include <fcntl.h>
#include <grp.h>
#include <inttypes.h>

#include "common/base/alloc.h"
#include "common/base/cleanup.h"
#include "common/base/clock.h"
#include "common/base/file.h"
#include "common/base/parse.h"
#include "common/base/text.h"

#define LARGEST_FILE ((size_t)1 << 20)
#define GROUP_KEY "SystemWideGroup"
#define PROFILING_KEY "Profiling"
/* Limits are added to one another and to clocks, and go out as Varlink integers. */
#define LARGEST_NUMBER (UINT64_C(1) << 62)

static const struct {
	int (*parse)(const char *text, uint64_t *ret_number);
	const char *example;
} kinds[] = {
	[SETTING_COUNT] = { parse_u64, "a whole number such as 1024" },
	[SETTING_BYTES] = { parse_size, "a size such as 512K, 64M or 1.5G" },
	[SETTING_NS] = { parse_duration, "a duration such as 10ms, 30s or 7d" },
};

static int set_number(const struct setting_row *row, const char *value, uint64_t *number,
		      struct error *err)
{
	/* As in systemd's files, an empty value brings the default back. */
	uint64_t parsed = row->preset;
	int r = value[0] ? kinds[row->kind].parse(value, &parsed) : 0;

	if (r == -ERANGE || parsed > LARGEST_NUMBER)
		return error_set(err, -ERANGE, "%s=%s is too large", row->key, value);
	if (r < 0)
		return error_set(err, r, "%s= takes %s, not \"%s\"", row->key,
				 kinds[row->kind].example, value);
	if (parsed < row->least && row->kind == SETTING_NS)
		return error_set(err, -ERANGE, "%s= must be at least %gs", row->key,
				 ns_to_s(row->least));
	if (parsed < row->least)
		return error_set(err, -ERANGE, "%s= must be at least %" PRIu64, row->key,
				 row->least);
	*number = parsed;
	return 0;
}

static int set_group(const char *value, struct settings *into, struct error *err)
{
	if (strlen(value) >= sizeof(into->system_wide_group) || strpbrk(value, ":,#;\"'"))
		return error_set(err, -EINVAL,
				 GROUP_KEY
				 "= takes one group's name or number, with no quotes or comment");
	TEXT_COPY(into->system_wide_group, value);
	return 0;
}

static int set_profiling(const char *value, struct settings *into, struct error *err)
{
	if (value[0] && !streq(value, "yes") && !streq(value, "no"))
		return error_set(err, -EINVAL, PROFILING_KEY "= takes yes or no, not \"%s\"",
				 value);
	into->forbids_profiles = streq(value, "no");
	return 0;
}

static int assign(const char *key, const char *value, struct settings *into, struct error *err)
{
	struct suggestion suggestion = { .word = key };

	if (streq(key, GROUP_KEY))
		return set_group(value, into, err);
	if (streq(key, PROFILING_KEY))
		return set_profiling(value, into, err);
	suggestion_offer(&suggestion, GROUP_KEY);
	suggestion_offer(&suggestion, PROFILING_KEY);
	for (size_t i = 0; i < N_SETTINGS; i++) {
		if (streq(key, setting_rows[i].key))
			return set_number(&setting_rows[i], value, &into->numbers[i], err);
		suggestion_offer(&suggestion, setting_rows[i].key);
	}
	error_fill(err, ERROR_LOCAL, "", "unknown key \"%s\"", key);
	if (suggestion.best[0])
		error_fill_remedy(err, "did you mean %s=?", suggestion.best);
	return -EINVAL;
}

static int parse_line(char *line, bool *in_section, struct settings *into, struct error *err)
{
	if (!line[0] || line[0] == '#' || line[0] == ';')
		return 0;
	if (line[0] == '[') {
		*in_section = streq(line, "[Daemon]");
		return *in_section ? 0
				   : error_set(err, -EINVAL, "the only section is [Daemon], not %s",
					       line);
	}

	const char *key = text_trim(strsep(&line, "="));
	if (!line)
		return error_set(err, -EINVAL, "expected KEY=VALUE, not \"%s\"", key);
	if (!*in_section)
		return error_set(err, -EINVAL, "%s= must come after a line [Daemon]", key);
	return assign(key, text_trim(line), into, err);
}

int config_parse(const char *name, const char *text, size_t size, struct settings *into,
		 struct error *err)
{
	const char *problem = "it has NUL bytes; save it as UTF-8 text";
	int mark = text_check_start(text, size, &problem);
	if (mark < 0 || memchr(text, '\0', size))
		return error_set(err, -EILSEQ, "cannot read %s: %s", name, problem);

	AUTO_FREE char *copy = xstrndup(text + mark, size - mark);
	char *rest = copy;
	bool in_section = false;

	for (unsigned number = 1; rest; number++) {
		int r = parse_line(text_trim(strsep(&rest, "\n")), &in_section, into, err);
		if (r < 0) {
			if (!err->remedy[0])
				error_fill_remedy(err, "see perfmond.conf(5)");
			return error_prefix(err, r, "%s:%u", name, number);
		}
	}
	return 0;
}

static int64_t find_group(const char *name)
{
	uint64_t number;

	if (parse_u64(name, &number) == 0)
		return number < UINT32_MAX ? (int64_t)number : -1;
	const struct group *group = name[0] ? getgrnam(name) : NULL;
	return group ? (int64_t)group->gr_gid : -1;
}

int config_load(const char *path, bool required, struct settings *ret_settings, struct error *err)
{
	SCOPED(buffer) struct buffer text = { 0 };
	struct settings loaded = settings_preset();

	int r = file_read_at(AT_FDCWD, path, LARGEST_FILE, &text);
	if (r < 0 && (required || r != -ENOENT))
		return error_set(err, r, "cannot read %s: %s", path,
				 r == -EFBIG ? "it is larger than 1 MiB" : strerror(-r));
	r = r == 0 ? config_parse(path, text.data, text.size, &loaded, err) : 0;
	if (r < 0)
		return r;

	loaded.system_wide_gid = find_group(loaded.system_wide_group);
	*ret_settings = loaded;
	return 0;
}
