/* The events that the kernel names on every machine, in perf's spellings. */
#pragma once

#include "daemon/opener/request.h"

/* Called with the first spelling of each event, or with a native one. */
typedef void event_visitor(void *userdata, const char *name, const char *description);

/* Set the type and config of a hardware, software or cache event. False for another name. */
bool generic_find(const char *name, struct event_code *code);
void generic_list(event_visitor *visit, void *userdata);
