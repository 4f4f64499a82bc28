/*
 * The record of who measured what, and who was refused: entries with fields in the journal, when
 * that is where stderr goes. Elsewhere, refusals are plain lines. Each user has a rate of their
 * own, so that nobody can drown out the others.
 */
#pragma once

#include "common/base/error.h"
#include "daemon/policy/policy.h"

/* Find out whether stderr is the journal, and if so send all logging there with its priority. */
void audit_setup(void);
void audit_started(const struct peer *peer, const char *id, const char *target);
/* `what` is the method, or what else the peer tried. */
void audit_refused(const struct peer *peer, const char *what, const struct error *err);
