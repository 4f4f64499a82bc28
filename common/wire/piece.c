#include "common/wire/piece.h"

#include <limits.h>

#include "common/wire/decode.h"
#include "common/wire/encode.h"

static void write_runs(struct piece_cursor *cursor, const struct variant *variant,
		       struct json_writer *w)
{
	size_t full = w->out->size + PIECE_SIZE;

	jw_uint(w, "variant", cursor->first_variant + cursor->variant);
	jw_array(w, "runs");
	while (cursor->runs_written < variant->n_runs && w->out->size < full)
		encode_run(w, NULL, &variant->runs[cursor->runs_written++], 0);
	jw_end_array(w);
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

		cursor->wrote_runs =
			!cursor->intervals_only && cursor->runs_written < variant->n_runs;
		if (cursor->wrote_runs) {
			write_runs(cursor, variant, w);
			return true;
		}
		for (; cursor->run < variant->n_runs; cursor->run++, cursor->interval = 0) {
			if (cursor->interval < variant->runs[cursor->run].n_intervals) {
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
	size_t index = jr_int(r, piece, "variant", INT_MAX, INT_MAX);

	if (index >= result->n_variants) {
		jr_fail(r, "variant", "the index of a variant");
		return;
	}
	struct variant *variant = &result->variants[index];
	decode_runs(r, piece, variant);
	if (!jr_has(piece, "intervals"))
		return;

	index = jr_int(r, piece, "run", INT_MAX, INT_MAX);
	if (index >= variant->n_runs)
		jr_fail(r, "run", "the index of a run");
	else
		decode_intervals(r, piece, &variant->runs[index]);
}
