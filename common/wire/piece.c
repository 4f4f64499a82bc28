#include "common/wire/piece.h"

#include <limits.h>

#include "common/base/alloc.h"
#include "common/wire/decode.h"
#include "common/wire/encode.h"
#include "common/wire/numbers.h"

/* About 1 MB of JSON, which takes 20 MB to parse. */
#define MOST_VALUES_OF_RUN 8192
/* What a piece's packed runs may copy from others, so that a short message stays cheap. */
#define MOST_COPIED ((size_t)512 * 1024)
/* How many earlier runs are tried for one that a run is like. */
#define LOOK_BACK 8

bool piece_would_split_parts(const struct run *run)
{
	size_t values = 0;

	FOREACH(part, run->parts.items, run->parts.n)
		values += 1 + part->metrics.n;
	return values > MOST_VALUES_OF_RUN;
}

size_t piece_write_parts(struct json_writer *w, size_t variant, size_t run,
			 const struct part *parts, size_t n)
{
	size_t full = w->out->size + PIECE_SIZE, written = 0;

	jw_object(w, "moreParts");
	jw_uint(w, "variant", variant);
	jw_uint(w, "run", run);
	jw_array(w, "parts");
	while (written < n && w->out->size < full)
		encode_part(w, &parts[written++]);
	jw_end_array(w);
	jw_end_object(w);
	return written;
}

/* `first` is the piece's first run. False if the run has to be written whole. */
static bool write_by_numbers(struct json_writer *w, const struct run *first, const struct run *run,
			     size_t *copied)
{
	size_t index = run - first, size = numbers_copy_size(run);

	for (size_t back = 1; back <= MIN(index, LOOK_BACK) && size <= MOST_COPIED / 4; back++) {
		if (!numbers_suffice(run, run - back))
			continue;
		jw_uint(w, "like", index - back);
		jw_optional_string(w, "startedAt", run->started_at);
		numbers_encode(w, run);
		*copied += size;
		return true;
	}
	return false;
}

static void write_whole(struct piece_cursor *cursor, struct json_writer *w, const char *key,
			struct run run)
{
	if (cursor->splits_parts && piece_would_split_parts(&run)) {
		cursor->parts_left = run.parts.n;
		run.parts.n = 0;
	}
	encode_run(w, key, &run, 0);
}

static void write_runs(struct piece_cursor *cursor, const struct variant *variant,
		       struct json_writer *w)
{
	const struct run *first = &variant->runs[cursor->runs_written];
	size_t full = w->out->size + PIECE_SIZE, copied = 0;

	jw_uint(w, "variant", cursor->first_variant + cursor->variant);
	jw_array(w, cursor->packs_runs ? "packedRuns" : "runs");
	while (cursor->runs_written < variant->n_runs && w->out->size < full &&
	       copied < MOST_COPIED / 2 && !cursor->parts_left) {
		const struct run *run = &variant->runs[cursor->runs_written++];

		if (!cursor->packs_runs) {
			write_whole(cursor, w, NULL, *run);
			continue;
		}
		jw_object(w, NULL);
		if (!write_by_numbers(w, first, run, &copied))
			write_whole(cursor, w, "run", *run);
		jw_end_object(w);
	}
	jw_end_array(w);
}

static void write_parts(struct piece_cursor *cursor, const struct variant *variant,
			struct json_writer *w)
{
	size_t run = cursor->runs_written - 1;
	const struct parts *parts = &variant->runs[run].parts;

	cursor->parts_left -= piece_write_parts(
		w, cursor->first_variant + cursor->variant, cursor->first_run + run,
		&parts->items[parts->n - cursor->parts_left], cursor->parts_left);
}

static void write_intervals(struct piece_cursor *cursor, const struct run *run,
			    struct json_writer *w)
{
	size_t full = w->out->size + PIECE_SIZE;

	jw_uint(w, "variant", cursor->first_variant + cursor->variant);
	jw_uint(w, "run", cursor->first_run + cursor->run);
	jw_array(w, "intervals");
	while (cursor->interval < run->n_intervals && w->out->size < full)
		encode_interval(w, NULL, &run->intervals[cursor->interval++]);
	jw_end_array(w);
}

bool piece_next(struct piece_cursor *cursor, struct json_writer *w)
{
	while (cursor->variant < cursor->result->n_variants) {
		const struct variant *variant = &cursor->result->variants[cursor->variant];

		if (cursor->parts_left > 0) {
			cursor->kind = PIECE_PARTS;
			write_parts(cursor, variant, w);
			return true;
		}
		if (!cursor->intervals_only && cursor->runs_written < variant->n_runs) {
			cursor->kind = PIECE_RUNS;
			write_runs(cursor, variant, w);
			return true;
		}
		for (; cursor->run < variant->n_runs; cursor->run++, cursor->interval = 0) {
			if (cursor->interval < variant->runs[cursor->run].n_intervals) {
				cursor->kind = PIECE_INTERVALS;
				write_intervals(cursor, &variant->runs[cursor->run], w);
				return true;
			}
		}
		cursor->variant++;
		cursor->run = cursor->runs_written = 0;
	}
	return false;
}

/* `first` is the index in the variant of the piece's first run. */
static void unpack_numbers(struct json_reader *r, struct json_object *packed, size_t first,
			   size_t *copied, struct variant *into)
{
	size_t like = first + jr_int(r, packed, "like", INT_MAX, INT_MAX);
	struct run run;

	if (like >= into->n_runs) {
		jr_fail(r, "like", "the index of an earlier run in packedRuns");
		return;
	}
	*copied += numbers_copy_size(&into->runs[like]);
	if (*copied > MOST_COPIED) {
		jr_fail(r, "packedRuns", "fewer: they come to more than 512 KiB");
		return;
	}
	numbers_decode(r, packed, &into->runs[like], &run);
	run.started_at = xstrdup(jr_string(r, packed, "startedAt"));
	*variant_add_run(into, run.end) = run;
}

void piece_unpack_runs(struct json_reader *r, struct json_object *piece, struct variant *into)
{
	struct json_object *array = jr_array(r, piece, "packedRuns");
	size_t first = into->n_runs, copied = 0;

	for (size_t i = 0; i < jr_length(array) && !r->failed; i++) {
		struct json_object *packed = jr_element(r, array, i, "packedRuns");
		struct json_object *whole = jr_object(r, packed, "run");

		if (whole && (jr_has(packed, "like") || jr_has(packed, "numbers")))
			jr_fail(r, "run", "given without like and numbers");
		else if (whole)
			decode_run(r, whole, into);
		else
			unpack_numbers(r, packed, first, &copied, into);
	}
}

void piece_apply(struct json_reader *r, struct json_object *piece, struct result *result)
{
	struct json_object *of_parts = jr_object(r, piece, "moreParts");
	size_t index = jr_int(r, of_parts ?: piece, "variant", INT_MAX, INT_MAX);

	if (index >= result->n_variants) {
		jr_fail(r, "variant", "the index of a variant");
		return;
	}
	struct variant *variant = &result->variants[index];
	decode_runs(r, piece, variant);
	if (!of_parts && !jr_has(piece, "intervals"))
		return;

	index = jr_int(r, of_parts ?: piece, "run", INT_MAX, INT_MAX);
	if (index >= variant->n_runs)
		jr_fail(r, "run", "the index of a run");
	else if (of_parts)
		decode_parts(r, of_parts, &variant->runs[index].parts);
	else
		decode_intervals(r, piece, &variant->runs[index]);
}
