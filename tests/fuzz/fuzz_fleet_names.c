/* Text that names something: a process in /proc/PID/stat, a selector, a date, and a Prometheus
 * label. */
#include <assert.h>

#include "client/exporter/exposition.h"
#include "client/source/daemon/selector.h"
#include "client/top/proc.h"
#include "common/base/alloc.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO_FREE char *text = xstrndup((const char *)data, size), *host = NULL;
	SCOPED(buffer) struct buffer labels = { 0 };
	struct proc_entry entry;

	if (proc_parse_stat(text, &entry))
		assert(entry.pid >= 0 && strstr(text, entry.name));

	const char *rest = selector_split_host(text, &host);
	assert(rest >= text && rest <= text + strlen(text) && (!host || rest[0]));

	SCOPED(dict) struct dict tags = { 0 };
	selector_parse_tags(rest, true, &tags);
	assert((tags.n > 0) == !!strchr(rest, '='));
	FOREACH(tag, tags.items, tags.n)
		assert(!strchr(tag->key, '=') && strstr(rest, tag->value));
	stored_date_ms(text);

	exposition_add_label(&labels, "a", text);
	const char *c = labels.data + strlen("a=\"");
	while (*c != '"')
		c += *c == '\\' ? 2 : 1;
	assert(!c[1] && !strchr(labels.data, '\n'));
	return 0;
}
