/* The names that CPU makers give their events, through libpfm4. */
#pragma once

#include "common/base/error.h"
#include "daemon/pmu/generic.h"

/* -ENOENT, with err untouched, if libpfm4 knows no such event on this machine. */
int native_find(const char *name, struct event_code *code, struct error *err);
/* The events of this machine's core PMUs, each with each of its unit masks. */
void native_list(event_visitor *visit, void *userdata);
void native_forget(void);
