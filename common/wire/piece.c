#include "common/wire/piece.h"

#include <limits.h>

#include "common/wire/decode.h"
#include "common/wire/encode.h"

/* About 1 MB of JSON, which takes 20 MB to parse. */
#define MOST_VALUES_OF_RUN 8192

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

static void write_runs(struct piece_cursor *cursor, const struct variant *variant,
		       struct json_writer *w)
{
	size_t full = w->out->size + PIECE_SIZE;

	jw_uint(w, "variant", cursor->first_variant + cursor->variant);
	jw_array(w, "runs");
	while (cursor->runs_written < variant->n_runs && w->out->size < full &&
	       !cursor->parts_left) {
		struct run run = variant->runs[cursor->runs_written++];

		if (cursor->splits_parts && piece_would_split_parts(&run)) {
			cursor->parts_left = run.parts.n;
			run.parts.n = 0;
		}
		encode_run(w, NULL, &run, 0);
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
