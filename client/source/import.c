#include "client/source/import.h"

#include <fcntl.h>

#include "common/base/file.h"
#include "common/base/text.h"
#include "common/wire/decode.h"

#define LARGEST_FILE ((size_t)1 << 30)

int import_file(const char *path, struct result **ret_result, struct error *err)
{
	SCOPED(buffer) struct buffer text = { 0 };
	AUTO_JSON struct json_object *json = NULL;
	struct json_reader reader = { .err = err };

	int r = streq(path, "-") ? file_read_fd(STDIN_FILENO, LARGEST_FILE, &text)
				 : file_read_at(AT_FDCWD, path, LARGEST_FILE, &text);
	if (r < 0)
		return error_set(err, r, "cannot read %s: %s", path, strerror(-r));
	r = json_parse(text.data, text.size, SIZE_MAX, &json, err);
	if (r < 0)
		return error_prefix(err, r, "%s", path);

	struct result *result = decode_result(&reader, json);
	if (!result)
		return error_prefix(err, -EINVAL, "%s", path);
	*ret_result = result;
	return 0;
}
