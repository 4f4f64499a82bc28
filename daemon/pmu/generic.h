/* The events that the kernel names on every machine, in perf's spellings. */
#pragma once

#include "daemon/opener/request.h"

/* Called with the first spelling of each event, or with a native one. */
typedef void event_visitor(void *userdata, const char *name, const char *description);

/* Set the type and config of a hardware, software or cache event. False for another name. */
bool generic_find(const char *name, struct event_code *code);
/* What an event that differs from one CPU to another counts on this one. NULL for any other. */
const char *generic_meaning(const struct event_code *code);
/* The name under which an Arm PMU lists the same event in sysfs, or NULL. */
const char *generic_arm_name(const struct event_code *code);
void generic_list(event_visitor *visit, void *userdata);
