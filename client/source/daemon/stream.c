#include "client/source/daemon/stream.h"

#include "common/base/alloc.h"
#include "common/base/text.h"

#include "client/source/intervals.h"
#include "common/wire/decode.h"

/* The sum is needed only if the daemon dies, so replies wait for it until they are this many. */
#define MOST_UNSUMMED_BYTES ((size_t)2 << 20)

/* About 30 MB. */
#define MOST_KEPT_VALUES 100000

void metrics_hide(struct metrics *metrics, struct parts *parts, const struct strv *names)
{
	FOREACH(name, names->items, names->n) {
		metrics_remove(metrics, *name);
		FOREACH(part, parts->items, parts->n)
			metrics_remove(&part->metrics, *name);
	}
}

int stream_begin(struct stream *stream, const char *id, bool stop_on_call, struct error *err)
{
	struct json_writer *w = connection_begin_call(stream->connection, "Watch", true);

	jw_string(w, "id", id);
	jw_bool(w, "stopOnCall", stop_on_call);
	return connection_send_call(stream->connection, -1, err);
}

static void add_to_sum(struct stream *stream, const struct interval *interval)
{
	struct metrics *sum = &stream->sum.metrics;
	struct interval wanted = *interval;

	if (!stream->sums_parts)
		wanted.parts.n = 0;
	interval_extend(&stream->sum, &wanted);
	/* Single samples belong to their interval, and would grow without bound. */
	FOREACH(value, sum->values, sum->n) {
		if (value->sampling) {
			free(STEAL(value->sampling->samples));
			value->sampling->n_samples = 0;
		}
	}
}

static void keep(struct stream *stream, struct interval *interval)
{
	struct run *kept = &stream->kept;

	if (stream->n_taken++ % ((size_t)1 << stream->halvings) != 0) {
		struct interval *last = &kept->intervals[kept->n_intervals - 1];

		interval_extend(last, interval);
		interval_derive(last);
		return;
	}
	if (stream->n_kept_values > MOST_KEPT_VALUES && kept->n_intervals % 2 == 0) {
		run_halve_intervals(kept);
		stream->halvings++;
		stream->n_kept_values /= 2;
	}
	stream->n_kept_values += interval_count_values(interval);
	*run_add_interval(kept, 0, 0) = *interval;
	*interval = (struct interval){ 0 };
}

int stream_take(struct stream *stream, struct interval *interval, struct error *err)
{
	int r = stream->sink.handle ? stream->sink.handle(stream->sink.data, interval, err) : 0;

	add_to_sum(stream, interval);
	if (stream->sink.keep)
		keep(stream, interval);
	return r;
}

/* Returns whether anything of the interval is new, and leaves that in it. */
static bool drop_what_was_seen(struct stream *stream, struct interval *interval)
{
	if (interval->start_ns >= stream->sum.end_ns) {
		stream->is_replaying = false;
		return true;
	}
	interval_extend(&stream->replayed, interval);
	if (interval->end_ns <= stream->sum.end_ns)
		return false;

	stream->is_replaying = false;
	interval_clear(interval);
	*interval = stream->replayed;
	stream->replayed = (struct interval){ 0 };
	interval_subtract(interval, &stream->sum);
	interval_derive(interval);
	return true;
}

static int take_interval(struct stream *stream, struct json_object *json, struct error *err)
{
	SCOPED(interval) struct interval interval = { 0 };
	struct json_reader reader = { .err = err };

	decode_interval(&reader, json, &interval);
	int r = connection_check_reply(&reader);
	if (r < 0)
		return r;

	if (stream->hidden)
		metrics_hide(&interval.metrics, &interval.parts, stream->hidden);
	if (stream->is_replaying && !drop_what_was_seen(stream, &interval))
		return 0;
	return stream_take(stream, &interval, err);
}

static int catch_up(struct stream *stream, struct error *err)
{
	const struct buffer *texts = &stream->unsummed;
	struct json_reader reader = { .err = err };

	for (size_t at = 0; at < texts->size && !reader.failed;
	     at += strlen(texts->data + at) + 1) {
		SCOPED(varlink_message) struct varlink_message reply = { 0 };
		SCOPED(interval) struct interval interval = { 0 };

		reader.failed = varlink_parse_reply(texts->data + at, strlen(texts->data + at),
						    &reply, err) < 0;
		decode_interval(&reader, jr_object(&reader, reply.parameters, "interval"),
				&interval);
		if (!reader.failed)
			add_to_sum(stream, &interval);
	}
	buffer_truncate(&stream->unsummed, 0);
	return connection_check_reply(&reader);
}

/* Returns 1 if the next reply was an interval, which is now among the lines. */
static int take_line(struct stream *stream, struct buffer *lines, struct error *err)
{
	const char *text;
	size_t size;

	int r = connection_peek(stream->connection, &text, err);
	if (r != 0)
		return r;
	const char *json = varlink_plain_parameters(text, &size);
	if (!json || !text_after(json, "{\"interval\":{"))
		return 0;

	connection_skip(stream->connection);
	buffer_append(&stream->unsummed, text, strlen(text) + 1);
	buffer_append(lines, json, size);
	buffer_putc(lines, '\n');
	return 1;
}

/* Pass on as text the intervals that have come together. Returns 1 if there were any. */
static int take_text(struct stream *stream, struct error *err)
{
	SCOPED(buffer) struct buffer lines = { 0 };
	int r;

	do
		r = take_line(stream, &lines, err);
	while (r > 0 && connection_has_reply(stream->connection));
	if (lines.size == 0)
		return r;

	r = stream->sink.handle_text(stream->sink.data, lines.data, lines.size, err);
	if (r >= 0 && stream->unsummed.size > MOST_UNSUMMED_BYTES)
		r = catch_up(stream, err);
	return r < 0 ? r : 1;
}

void stream_resume(struct stream *stream, struct connection *connection)
{
	catch_up(stream, &(struct error){ 0 });
	interval_clear(&stream->replayed);
	stream->replayed = (struct interval){ 0 };
	stream->is_replaying = true;
	stream->connection = connection;
}

bool stream_has_intervals(const struct stream *stream)
{
	return stream->sum.metrics.n > 0 || stream->unsummed.size > 0;
}

void stream_hand_over_intervals(struct stream *stream)
{
	struct run *run = session_run(stream->totals);

	if (run->intervals)
		return;
	run->intervals = STEAL(stream->kept.intervals);
	run->n_intervals = stream->kept.n_intervals;
	stream->kept.n_intervals = 0;
	if (stream->halvings > 0)
		strv_add_once(
			&stream->totals->warnings,
			"to bound memory, every %zu intervals were merged into one; -f jsonl and -f csv print each as it comes",
			(size_t)1 << stream->halvings);
}

int stream_receive(struct stream *stream, struct error *err)
{
	SCOPED(varlink_message) struct varlink_message reply = { 0 };
	struct json_reader reader = { .err = err };

	int r = stream->sink.handle_text && !stream->sink.keep && !stream->hidden &&
				!stream->is_replaying
			? take_text(stream, err)
			: 0;
	if (r != 0)
		return MIN(r, 0);
	r = connection_receive(stream->connection, &reply, err);
	if (r == 0 && jr_has(reply.parameters, "interval"))
		r = take_interval(stream, jr_object(&reader, reply.parameters, "interval"), err);
	if (r < 0 || reply.continues)
		return r;

	r = session_decode_totals(&reply, &stream->totals, err);
	if (r == 0)
		stream_hand_over_intervals(stream);
	return r;
}

int stream_stop(struct stream *stream, const char *id, struct error *err)
{
	SCOPED(varlink_message) struct varlink_message reply = { 0 };
	struct error ignored;

	if (stream->totals)
		return 0;
	connection_begin_call_id(stream->connection, "Stop", id);
	int r = connection_send_call(stream->connection, -1, err);
	while (r >= 0 && !stream->totals)
		r = stream_receive(stream, err);
	/* Stop's own reply says the same again. */
	if (r >= 0)
		connection_receive(stream->connection, &reply, &ignored);
	return r;
}

void stream_salvage(struct stream *stream, const char *name, const char *reason)
{
	AUTO(result) struct result *earlier = stream->totals;

	catch_up(stream, &(struct error){ 0 });
	stream->totals = result_new(ORIGIN_CLIENT);
	stream->totals->user_only = stream->sum.user_only || (earlier && earlier->user_only);
	struct run *run =
		variant_add_run(result_add_variant(stream->totals, name), END_INTERRUPTED);

	if (earlier) {
		struct run *cut_short = session_run(earlier);

		stream->kept.intervals = STEAL(cut_short->intervals);
		stream->kept.n_intervals = cut_short->n_intervals;
		cut_short->n_intervals = 0;
		stream->totals->host = STEAL(earlier->host);
		dict_extend(&stream->totals->tags, &earlier->tags);
	}
	run->metrics = stream->sum.metrics;
	stream->sum.metrics = (struct metrics){ 0 };
	stream_hand_over_intervals(stream);
	metrics_derive(&run->metrics);
	FOREACH(value, run->metrics.values, run->metrics.n)
		value_degrade(value, STATUS_PARTIAL, reason);
}

void stream_clear(struct stream *stream)
{
	interval_clear(&stream->sum);
	interval_clear(&stream->replayed);
	run_clear(&stream->kept);
	buffer_clear(&stream->unsummed);
	result_free(STEAL(stream->totals));
}
