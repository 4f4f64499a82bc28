/*
 * With -H, most verbs run here and reach the host's daemon through address_connect. One that needs
 * more of the host than its daemon (a command, /proc or systemctl) runs there whole.
 */
#pragma once

#include "client/cli/verb.h"

bool remote_exec_is_needed(const struct invocation *call);
/* Send the words that `call` was parsed from. Returns the verb's exit status there. */
int remote_exec_run(const struct invocation *call, char *const *words, struct error *err);
/* On the host: leave out of the call what the sender sees to. */
void remote_exec_arrive(struct invocation *call);
