/*
 * The source of top's process list: one session for each process, as far as the limits allow.
 *
 * A session also counts the children that its process starts later, and they get sessions of their
 * own. So whenever a new process appears, every session that may have spawned it is begun afresh,
 * which sheds its children. Parentage would not tell which: an orphan has a new parent. A child is
 * thus on its parent's line until the refresh that finds it, and on its own from then on.
 */
#pragma once

#include "client/source/daemon/describe.h"
#include "client/source/daemon/meter.h"
#include "client/top/board.h"

struct processes;

/* The connection and `spec`, which names the metrics, are borrowed. */
struct processes *processes_new(struct connection *connection, const struct description *daemon,
				const struct start_spec *spec);
void processes_free(struct processes *all);
DEFINE_AUTO(processes)
/* A process that cannot be counted is no error, unless not even this one can. */
int processes_refresh(struct processes *all, struct board *board, struct error *err);
