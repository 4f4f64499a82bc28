#include "daemon/pmu/tracepoint.h"

#include <errno.h>
#include <fcntl.h>

#include "common/base/alloc.h"
#include "common/base/cleanup.h"
#include "common/base/file.h"
#include "common/base/parse.h"
#include "common/base/text.h"
#include "daemon/pmu/kernel.h"

#define EVENTS "%s/kernel/tracing/events"

static int list_folder(const char *system, struct strv *into)
{
	AUTO_FREE char *path = xasprintf(EVENTS "/%s", kernel.sysfs, system);

	return file_list_at(AT_FDCWD, path, into);
}

/* The list's own copy of the word, so that what becomes a path is never a client's text. */
static const char *listed(const struct strv *list, const char *word, size_t length)
{
	FOREACH(item, list->items, list->n)
		if (strncmp(*item, word, length) == 0 && !(*item)[length])
			return *item;
	return NULL;
}

int tracepoint_find(const char *name, struct event_code *code)
{
	SCOPED(strv) struct strv systems = { 0 };
	SCOPED(strv) struct strv events = { 0 };
	const char *colon = strchr(name, ':');

	if (!colon)
		return -ENOENT;
	if (list_folder(".", &systems) < 0)
		return -EACCES;
	const char *system = listed(&systems, name, colon - name);
	if (system && list_folder(system, &events) == -EACCES)
		return -EACCES;
	const char *event = listed(&events, colon + 1, strlen(colon + 1));
	if (!event)
		return -ENOENT;

	AUTO_FREE char *id = file_read_text(EVENTS "/%s/%s/id", kernel.sysfs, system, event);
	if (!id)
		return errno == EACCES ? -EACCES : -ENOENT;
	code->type = PERF_TYPE_TRACEPOINT;
	return parse_u64(id, &code->config[0]) < 0 ? -ENOENT : 0;
}

static void list_system(const char *system, event_visitor *visit, void *userdata)
{
	SCOPED(strv) struct strv events = { 0 };

	list_folder(system, &events);
	strv_sort(&events);
	FOREACH(event, events.items, events.n) {
		/* These two are the system's control files. */
		if (streq(*event, "enable") || streq(*event, "filter"))
			continue;
		AUTO_FREE char *name = xasprintf("%s:%s", system, *event);
		visit(userdata, name, "Tracepoint");
	}
}

void tracepoint_list(event_visitor *visit, void *userdata)
{
	SCOPED(strv) struct strv systems = { 0 };

	list_folder(".", &systems);
	strv_sort(&systems);
	FOREACH(system, systems.items, systems.n)
		list_system(*system, visit, userdata);
}
