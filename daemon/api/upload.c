#include "daemon/api/upload.h"

#include "common/base/alloc.h"
#include "common/base/text.h"
#include "daemon/api/service.h"

struct upload {
	struct close_hook close_hook;
	struct id id;
	uid_t owner;
	struct store_write held; /* only its pieces: those that were too few to write */
	size_t n_variants;
	size_t n_runs[]; /* of each variant */
};

struct abandon_job {
	struct job job;
	struct id id;
};

/* If this fails, the daemon's next start clears up. */
static void run_abandon(struct job *job)
{
	store_abandon(service.store, ((struct abandon_job *)job)->id.text, &(struct error){ 0 });
	free(job);
}

static void drop_stored(const char *id, uid_t owner)
{
	struct abandon_job *abandon = NEW(struct abandon_job);

	abandon->job = (struct job){ .run = run_abandon, .owner = owner };
	TEXT_COPY(abandon->id.text, id);
	worker_submit(service.store_worker, &abandon->job);
}

static void on_closed(struct close_hook *close_hook)
{
	AUTO_FREE struct upload *upload = (struct upload *)close_hook;

	drop_stored(upload->id.text, upload->owner);
	store_write_clear(&upload->held);
}

/* `id` may be NULL for any. */
static struct upload *find(struct connection *connection, const char *id)
{
	struct close_hook *close_hook;

	LIST_FOREACH(close_hook, connection_close_hooks(connection), link)
		if (close_hook->closed == on_closed &&
		    (!id || streq(((struct upload *)close_hook)->id.text, id)))
			return (struct upload *)close_hook;
	return NULL;
}

static void forget(struct upload *upload)
{
	if (!upload)
		return;
	LIST_REMOVE(&upload->close_hook, link);
	store_write_clear(&upload->held);
	free(upload);
}

static void move_pieces(struct store_write *to, struct store_write *from)
{
	to->pieces = STEAL(from->pieces);
	to->n_pieces = from->n_pieces;
	from->n_pieces = 0;
}

void upload_discard(struct connection *connection, const char *id)
{
	drop_stored(id, connection_peer(connection)->uid);
	forget(find(connection, id));
}

void upload_begin(struct connection *connection, struct id id, const struct result *head)
{
	const struct upload *earlier = find(connection, NULL);
	struct upload *upload = xcalloc(1, sizeof(*upload) + head->n_variants * sizeof(size_t));

	if (earlier)
		upload_discard(connection, earlier->id.text);
	upload->close_hook.closed = on_closed;
	upload->id = id;
	upload->owner = connection_peer(connection)->uid;
	upload->n_variants = head->n_variants;
	for (size_t i = 0; i < head->n_variants; i++)
		upload->n_runs[i] = head->variants[i].n_runs;
	LIST_INSERT_HEAD(connection_close_hooks(connection), &upload->close_hook, link);
}

static int count_in(struct upload *upload, struct request *request, struct error *err)
{
	if (request->variant >= upload->n_variants)
		return error_raise(err, -EINVAL, ERROR_INVALID_PARAMETER, "variant",
				   "the result has %zu variants", upload->n_variants);

	size_t *n_runs = &upload->n_runs[request->variant];
	request->first_run = *n_runs;
	*n_runs += request->runs.n_runs;
	if (request->intervals.n_intervals + request->intervals.parts.n > 0 &&
	    request->run >= *n_runs)
		return error_raise(err, -EINVAL, ERROR_INVALID_PARAMETER, "run",
				   "the variant has %zu runs", *n_runs);
	return 0;
}

int upload_extend(struct connection *connection, struct request *request,
		  struct store_write *ret_write, struct error *err)
{
	struct upload *upload = find(connection, request->id);
	if (!upload)
		return id_not_found(request->id, err);

	int r = count_in(upload, request, err);
	if (r < 0) {
		upload_discard(connection, request->id);
		return r;
	}
	*ret_write = store_write_begin(upload->id, upload->owner,
				       request->last ? STORED_DONE : STORED_INCOMPLETE);
	move_pieces(ret_write, &upload->held);
	if (request->last)
		forget(upload);
	return 0;
}

bool upload_is_worth_writing(const struct store_write *write)
{
	size_t bytes = 0;

	FOREACH(piece, write->pieces, write->n_pieces)
		bytes += strlen(piece->json);
	return write->state == STORED_DONE || bytes >= PIECE_SIZE / 2;
}

void upload_hold(struct connection *connection, struct store_write *write)
{
	move_pieces(&find(connection, write->id.text)->held, write);
}

void upload_cut_pieces(struct request *request, struct store_write *write)
{
	struct variant of_intervals = { .runs = &request->intervals, .n_runs = 1 };
	struct run of_parts = { .parts = request->intervals.parts };
	const struct result with_parts = {
		.variants = &(struct variant){ .runs = &of_parts, .n_runs = 1 }, .n_variants = 1
	};
	const struct result with_runs = { .variants = &request->runs, .n_variants = 1 };
	const struct result with_intervals = { .variants = &of_intervals, .n_variants = 1 };

	store_write_add_pieces(write, &(struct piece_cursor){ .result = &with_runs,
							      .first_variant = request->variant,
							      .first_run = request->first_run });
	store_write_add_pieces(write, &(struct piece_cursor){ .result = &with_intervals,
							      .intervals_only = true,
							      .first_variant = request->variant,
							      .first_run = request->run });
	/* As if the run had just been written without its parts. */
	store_write_add_pieces(write, &(struct piece_cursor){ .result = &with_parts,
							      .first_variant = request->variant,
							      .first_run = request->run,
							      .runs_written = 1,
							      .parts_left = of_parts.parts.n });
	variant_clear(&request->runs);
	run_clear(&request->intervals);
}
