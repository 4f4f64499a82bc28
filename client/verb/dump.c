/* Carrying results to another store: dump and restore. */
#include <fcntl.h>
#include <sys/stat.h>

#include "client/cli/owner.h"
#include "client/source/daemon/stored.h"
#include "client/source/import/import.h"
#include "client/view/layout/output.h"
#include "common/base/alloc.h"
#include "common/base/file.h"
#include "common/base/log.h"
#include "common/base/text.h"

struct dump_options {
	const char *user;
};

static int make_empty_folder(const char *folder, struct error *err)
{
	SCOPED(strv) struct strv names = { 0 };

	int r = file_make_directories(folder, S_IRWXU) ?: file_list_at(AT_FDCWD, folder, &names);
	if (r < 0)
		return error_set(err, r, "cannot use the folder %s: %s", folder, strerror(-r));
	if (names.n == 0)
		return 0;
	error_fill(err, ERROR_LOCAL, "", "%s is not empty", folder);
	return error_advise(err, -ENOTEMPTY, "name a new folder");
}

static int dump_one(struct connection *connection, const char *id, const char *path,
		    struct error *err)
{
	AUTO(result) struct result *result = NULL;
	AUTO(output) struct output *output = NULL;
	/* The result's warnings are in the file, and of no interest now. */
	struct format quiet = format_json;

	quiet.shows_warnings = true;
	int r = stored_get(connection, id, STORED_WHOLE, &result, err)
			?: output_open_format(path, stdout, &quiet, false, &output, err);
	return r < 0 ? r : output_result(output, result, err);
}

static int dump_run(struct invocation *call, struct error *err)
{
	const struct dump_options *own = call->own;
	SCOPED(strv) struct strv warnings = { 0 };
	struct stored_query query = { .tags = &call->shared.tags, .warnings = &warnings };
	AUTO(connection) struct connection *connection = NULL;
	SCOPED(entries) struct entries entries = { 0 };
	size_t written = 0;
	uint32_t uid = 0;

	if (call->args.n != 1)
		return usage_error(call, err, "give one folder");
	int r = own->user ? owner_parse(call, own->user, &uid, err) : 0;
	query.owner = own->user ? &uid : NULL;
	query.all_users = own->user && owner_is_other(call, uid);
	r = r ?: address_connect(&call->shared.address, 0, &connection, err);
	r = r ?: stored_list(connection, &query, &entries, err);
	r = r ?: make_empty_folder(call->args.items[0], err);
	if (r < 0)
		return r;

	for (size_t i = entries.n; i-- > 0;) {
		AUTO_FREE char *path =
			xasprintf("%s/%08zu.json", call->args.items[0], entries.n - i);

		r = dump_one(connection, entries.items[i].id, path, err);
		written += r == 0;
		if (r == -EREMOTEIO)
			log_error("%s: %s", entries.items[i].id, err->message);
		else if (r < 0)
			return r;
	}
	FOREACH(warning, warnings.items, warnings.n)
		log_warning("%s", *warning);
	log_notice("wrote %zu of %zu results to %s", written, entries.n, call->args.items[0]);
	return written == entries.n ? 0 : EXIT_TROUBLE;
}

static bool has_same_tags(const struct dict *a, const struct dict *b)
{
	FOREACH(tag, a->items, a->n) {
		const char *value = dict_get(b, tag->key);

		if (!value || !streq(value, tag->value))
			return false;
	}
	return a->n == b->n;
}

/* Returns 1 if one of the entries is a copy of the result. Each entry serves once. */
static int find_copy(struct connection *connection, struct entries *entries,
		     const struct result *result, struct error *err)
{
	FOREACH(entry, entries->items, entries->n) {
		AUTO(result) struct result *stored = NULL;

		if (!entry->id || !streq(entry->created_at, result->created_at) ||
		    !has_same_tags(&entry->tags, &result->tags))
			continue;
		int r = stored_get(connection, entry->id, STORED_TOTALS, &stored, err);
		if (r < 0)
			return r;
		if (stored_is_copy(stored, result)) {
			free(STEAL(entry->id));
			return 1;
		}
	}
	return 0;
}

static int list_files(const char *folder, struct strv *into, struct error *err)
{
	SCOPED(strv) struct strv names = { 0 };

	int r = file_list_at(AT_FDCWD, folder, &names);
	if (r < 0)
		return error_set(err, r, "cannot read the folder %s: %s", folder, strerror(-r));
	strv_sort(&names);
	FOREACH(name, names.items, names.n)
		if (streq(strrchr(*name, '.') ?: "", ".json"))
			strv_add(into, *name);
	if (into->n > 0)
		return 0;
	error_fill(err, ERROR_LOCAL, "", "%s has no .json file", folder);
	return error_advise(err, -ENOENT, "perfmonctl dump makes such a folder");
}

static int restore_run(struct invocation *call, struct error *err)
{
	AUTO(connection) struct connection *connection = NULL;
	SCOPED(entries) struct entries entries = { 0 };
	SCOPED(strv) struct strv names = { 0 };
	size_t stored = 0, present = 0;

	if (call->args.n != 1)
		return usage_error(call, err, "give one folder");
	int r = list_files(call->args.items[0], &names, err);
	r = r ?: address_connect(&call->shared.address, 0, &connection, err);
	r = r ?: stored_list(connection, &(struct stored_query){ 0 }, &entries, err);
	if (r < 0)
		return r;

	FOREACH(name, names.items, names.n) {
		AUTO_FREE char *path = xasprintf("%s/%s", call->args.items[0], *name);
		AUTO(result) struct result *result = NULL;

		if (import_file(path, &result, err) < 0) {
			error_report(err);
			continue;
		}
		r = find_copy(connection, &entries, result, err)
			    ?: stored_save(connection, result, err);
		if (r < 0)
			return error_prefix(err, r, "%s", path);
		present += r == 1;
		stored += r == 0;
	}
	log_notice("stored %zu of %zu results; %zu were there already", stored, names.n, present);
	return stored + present == names.n ? 0 : EXIT_TROUBLE;
}

static const struct flag dump_flags[] = {
	{ 0, "user", "USER", "This user's; for root alone", flag_string,
	  offsetof(struct dump_options, user) },
	{ 0 },
};

const struct verb verb_dump = {
	.name = "dump",
	.usage = "[--tag KEY=VALUE]... [OPTION]... FOLDER",
	.summary = "Write your stored results into a folder, as JSON",
	.examples = "perfmonctl dump results\n"
		    "perfmonctl dump --tag branch=main main && perfmonctl -H lab7 restore main",
	.flags = dump_flags,
	.options_size = sizeof(struct dump_options),
	.shared = SHARED_DAEMON | SHARED_TAG,
	.run = dump_run,
};

const struct verb verb_restore = {
	.name = "restore",
	.usage = "[OPTION]... FOLDER",
	.summary = "Store the results in a folder, with their tags and dates",
	.description = "They get new ids. Those that you have stored already are passed over.",
	.examples = "perfmonctl restore results\n"
		    "perfmonctl -H lab7 restore results",
	.shared = SHARED_DAEMON,
	.run = restore_run,
};
