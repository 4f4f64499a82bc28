/* A result that is being saved in pieces. A connection has at most one, which ends with it. */
#pragma once

#include "daemon/api/connection.h"
#include "daemon/store/store.h"

/* An earlier upload of the connection is discarded. */
void upload_begin(struct connection *connection, struct id id, const struct result *head);
/*
 * Check a call of Append against what has come so far, and count it in: request->first_run is then
 * the index of its first run. The last piece, or a wrong one, ends the upload. The write starts
 * with the pieces that were held.
 */
int upload_extend(struct connection *connection, struct request *request,
		  struct store_write *ret_write, struct error *err);
/* Move the call's runs, intervals and parts into the write. Any thread may do that. */
void upload_cut_pieces(struct request *request, struct store_write *write);
/* A transaction costs some 30 kB however small it is, so a few small pieces wait for more. */
bool upload_is_worth_writing(const struct store_write *write);
/* Keep the pieces of a write that was not worth it, for the next call. */
void upload_hold(struct connection *connection, struct store_write *write);
/* End the upload if it is the connection's, and have what is stored of it dropped. */
void upload_discard(struct connection *connection, const char *id);
