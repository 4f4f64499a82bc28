/* The layout of perf.data: the header of a file, and the records of a file or a pipe. */
#include <inttypes.h>

#include "client/source/import/decompress.h"
#include "client/source/import/perf_counts.h"
#include "client/source/import/perf_samples.h"
#include "common/base/alloc.h"
#include "common/base/text.h"

#define MAGIC UINT64_C(0x32454c4946524550) /* PERFILE2 */
#define PIPE_HEADER_SIZE 16
#define FILE_HEADER_SIZE 104
#define RECORD_HEADER_SIZE 8
#define SECTION_SIZE 16
#define SMALLEST_ATTR 64
#define LARGEST_ATTR 4096
#define LARGEST_SECTION ((uint64_t)16 << 20)
#define LARGEST_RECORD_TYPE 255
#define UNPACK_STEP ((size_t)64 * 1024)
#define OPEN_END UINT64_MAX

struct section {
	uint64_t offset, size;
};

struct perf_file {
	struct perf_header header;
	struct input *input;
	struct perf_counts *counts;
	struct perf_samples *samples;
	struct decompressor *decompressor;
	struct buffer unpacked; /* the start of a record that spans compressed ones */
	bool truncated;
};

struct record {
	uint32_t type;
	size_t size; /* with its header */
	struct cursor body;
};

static void perf_file_clear(struct perf_file *f)
{
	perf_counts_free(f->counts);
	perf_samples_free(f->samples);
	decompressor_free(f->decompressor);
	buffer_clear(&f->unpacked);
	perf_header_clear(&f->header);
}

static int damaged(const struct perf_file *f, const char *what, struct error *err)
{
	error_fill(err, ERROR_LOCAL, "", "damaged near byte %" PRIu64 ": %s",
		   input_offset(f->input), what);
	return error_advise(err, -EBADMSG, "copy it again in binary mode, or record it again");
}

/* A cursor on these bytes of the file, until the next use of the input. -ENODATA if it is short. */
static int look_at(struct perf_file *f, struct section where, struct cursor *ret_cursor,
		   struct error *err)
{
	const char *data;

	if (where.size > LARGEST_SECTION)
		return damaged(f, "a section of the header is too large", err);

	int r = input_seek(f->input, where.offset, err);
	ssize_t n = r < 0 ? r : input_peek(f->input, where.size, &data, err);
	if (n < 0 && n != -ENODATA)
		return (int)n;
	if (n < (ssize_t)where.size)
		return error_set(err, -ENODATA, "is truncated within its header");
	*ret_cursor = (struct cursor){ data, where.size, f->header.swapped, false };
	return 0;
}

static struct section cursor_section(struct cursor *c)
{
	uint64_t offset = cursor_u64(c);

	return (struct section){ offset, cursor_u64(c) };
}

/* 1 for a record, 0 if it needs more than these bytes: ret_record->size says how many. */
static int split_record(const struct perf_file *f, const char *data, size_t size,
			struct record *ret_record, struct error *err)
{
	struct cursor c = { data, size, f->header.swapped, false };

	ret_record->size = RECORD_HEADER_SIZE;
	if (size < RECORD_HEADER_SIZE)
		return 0;
	ret_record->type = cursor_u32(&c);
	cursor_u16(&c); /* misc */
	ret_record->size = cursor_u16(&c);
	if (ret_record->size < RECORD_HEADER_SIZE || ret_record->type > LARGEST_RECORD_TYPE)
		return damaged(f, "no record starts there", err);
	ret_record->body = cursor_split(&c, ret_record->size - RECORD_HEADER_SIZE);
	return !c.overrun;
}

static int read_attr_record(struct perf_file *f, struct cursor *body, struct error *err)
{
	struct cursor start = *body;

	cursor_u32(&start); /* type */

	struct cursor attr = cursor_split(body, cursor_u32(&start) ?: SMALLEST_ATTR);
	return perf_header_add_event(&f->header, attr, *body, err);
}

static int take_record(struct perf_file *f, struct record *record, struct error *err)
{
	struct cursor *body = &record->body;
	int r = 0;

	if (record->type == RECORD_ATTR)
		r = read_attr_record(f, body, err);
	else if (record->type == RECORD_FEATURE)
		perf_header_read_feature(&f->header, cursor_u64(body), body);
	else if (record->type == RECORD_EVENT_UPDATE)
		perf_header_update_event(&f->header, body);
	else if (record->type > RECORD_ATTR)
		r = perf_counts_take(f->counts, record->type, body, err);
	else
		r = perf_samples_take(f->samples, record->type, body, err);
	return r >= 0 && body->overrun ? damaged(f, "a record lacks some of its fields", err) : r;
}

static int take_unpacked(struct perf_file *f, struct error *err)
{
	struct record record;
	size_t used = 0;
	int r;

	while ((r = split_record(f, f->unpacked.data + used, f->unpacked.size - used, &record,
				 err)) > 0) {
		used += record.size;
		r = take_record(f, &record, err);
		if (r < 0)
			break;
	}
	buffer_consume(&f->unpacked, used);
	return r;
}

/* All compressed records are one zstd stream. */
static int take_compressed(struct perf_file *f, struct record *record, struct error *err)
{
	struct cursor packed = record->type == RECORD_COMPRESSED2
				       ? cursor_split(&record->body, cursor_u64(&record->body))
				       : record->body;
	struct transfer t = { .in = packed.at, .in_size = packed.left };

	if (packed.overrun)
		return damaged(f, "a compressed record is too short", err);

	int r = f->decompressor ? 0 : decompressor_new(COMPRESSION_ZSTD, &f->decompressor, err);
	while (r >= 0 && (t.in_size > 0 || t.out_size == 0)) {
		t.out = buffer_reserve(&f->unpacked, UNPACK_STEP);
		t.out_size = UNPACK_STEP;
		r = decompressor_run(f->decompressor, &t, err);
		buffer_commit(&f->unpacked, UNPACK_STEP - t.out_size);
		if (r >= 0)
			r = take_unpacked(f, err);
	}
	return r;
}

/* 1 for a record, which is still to be consumed; 0 at the end. */
static int peek_record(struct perf_file *f, struct record *ret_record, struct error *err)
{
	const char *data;

	for (size_t want = RECORD_HEADER_SIZE;; want = ret_record->size) {
		ssize_t n = input_peek(f->input, want, &data, err);
		if (n < 0)
			return (int)n;
		/* With 2>&1, perf's closing words follow the stream. */
		if (n == 0 || text_after(data, "[ perf"))
			return 0;
		if ((size_t)n < want) {
			f->truncated = true;
			return 0;
		}

		int r = split_record(f, data, (size_t)n, ret_record, err);
		if (r != 0)
			return r;
	}
}

/* The bytes that follow a record, beyond its size. */
static uint64_t payload_size(struct record record)
{
	if (record.type == RECORD_TRACING_DATA)
		return cursor_u32(&record.body);
	return record.type == RECORD_AUXTRACE ? MIN(cursor_u64(&record.body), INT64_MAX) : 0;
}

static int read_records(struct perf_file *f, uint64_t end, struct error *err)
{
	struct record record;

	while (input_offset(f->input) < end) {
		int r = peek_record(f, &record, err);
		if (r == 0 && end != OPEN_END)
			f->truncated = true;
		if (r <= 0)
			return r;

		uint64_t payload = payload_size(record);
		bool compressed =
			record.type == RECORD_COMPRESSED || record.type == RECORD_COMPRESSED2;
		r = compressed ? take_compressed(f, &record, err) : take_record(f, &record, err);
		if (r < 0)
			return r;
		input_consume(f->input, record.size);
		r = payload ? input_seek(f->input, input_offset(f->input) + payload, err) : 0;
		if (r < 0) {
			f->truncated = true;
			return r == -ENODATA ? 0 : r;
		}
	}
	return 0;
}

static int read_attrs(struct perf_file *f, struct section all, uint64_t size, struct error *err)
{
	struct cursor table, ids;

	if (size < SMALLEST_ATTR + SECTION_SIZE || size > LARGEST_ATTR)
		return damaged(f, "its events have an impossible size", err);

	int r = look_at(f, all, &table, err);
	if (r < 0)
		return r;

	AUTO_FREE char *copy = xmemdup(table.at, table.left);
	for (table.at = copy; table.left >= size && r >= 0;) {
		struct cursor attr = cursor_split(&table, size - SECTION_SIZE);

		r = look_at(f, cursor_section(&table), &ids, err);
		if (r >= 0)
			r = perf_header_add_event(&f->header, attr, ids, err);
	}
	return r;
}

/* A table with a section for each feature follows the data. */
static int read_features(struct perf_file *f, uint64_t features, uint64_t offset, struct error *err)
{
	struct section sections[64];
	struct cursor c;
	size_t n = (size_t)__builtin_popcountll(features);

	int r = look_at(f, (struct section){ offset, n * SECTION_SIZE }, &c, err);
	for (size_t i = 0; i < n && r >= 0; i++)
		sections[i] = cursor_section(&c);
	for (size_t i = 0; i < n && r >= 0; i++, features &= features - 1) {
		unsigned feature = (unsigned)__builtin_ctzll(features);

		if (!perf_header_wants_feature(feature))
			continue;
		r = look_at(f, sections[i], &c, err);
		if (r >= 0)
			perf_header_read_feature(&f->header, feature, &c);
	}
	if (r == -ENODATA)
		import_warn(f->header.job, "truncated: events are named by their codes, since the "
					   "names were at its end");
	return r == -ENODATA ? 0 : r;
}

static uint64_t read_feature_bits(struct cursor *c)
{
	uint64_t bits = cursor_u64(c);

	/* The bitmap is of longs, and a 32-bit big-endian writer's pairs come out exchanged. */
	if (!(bits & 1U << FEATURE_HOSTNAME) && (bits >> 32 & 1U << FEATURE_HOSTNAME))
		return bits >> 32 | bits << 32;
	return bits;
}

static int read_file_mode(struct perf_file *f, struct error *err)
{
	struct cursor c;

	int r = input_make_seekable(f->input, err);
	if (r >= 0)
		r = look_at(f, (struct section){ 0, FILE_HEADER_SIZE }, &c, err);
	if (r < 0)
		return r;
	cursor_take(&c, PIPE_HEADER_SIZE);

	uint64_t attr_size = cursor_u64(&c);
	struct section attrs = cursor_section(&c), data = cursor_section(&c);
	cursor_section(&c); /* unused */
	uint64_t features = read_feature_bits(&c);
	uint64_t end = data.size > 0 ? data.offset + data.size : OPEN_END;

	r = read_attrs(f, attrs, attr_size, err);
	if (r >= 0 && end == OPEN_END)
		import_warn(f->header.job,
			    "perf did not finish it; events are named by their codes");
	else if (r >= 0)
		r = read_features(f, features, end, err);
	if (r >= 0)
		r = look_at(f, (struct section){ data.offset, 0 }, &c, err);
	return r < 0 ? r : read_records(f, end, err);
}

static int read_either_mode(struct perf_file *f, struct error *err)
{
	struct cursor c;

	int r = look_at(f, (struct section){ 0, PIPE_HEADER_SIZE }, &c, err);
	if (r < 0)
		return r;
	c.swapped = f->header.swapped = cursor_u64(&c) != MAGIC;

	uint64_t header_size = cursor_u64(&c);
	if (header_size == FILE_HEADER_SIZE)
		return read_file_mode(f, err);
	if (header_size != PIPE_HEADER_SIZE)
		return damaged(f, "its header has an unknown size", err);
	input_consume(f->input, PIPE_HEADER_SIZE);
	return read_records(f, OPEN_END, err);
}

int read_perf_data(struct import_job *job, struct error *err)
{
	SCOPED(perf_file) struct perf_file f = { .header.job = job, .input = job->input };

	f.counts = perf_counts_new(&f.header);
	f.samples = perf_samples_new(&f.header);

	int r = read_either_mode(&f, err);
	if (r < 0)
		return r;
	f.truncated |= f.unpacked.size > 0;
	r = perf_counts_finish(f.counts, err);
	if (r == 0)
		r = perf_samples_finish(f.samples, err);
	if (r == 0) {
		error_fill(err, ERROR_LOCAL, "",
			   f.truncated ? "is truncated before any count or sample"
				       : "is a perf.data file with no counts and no samples");
		return error_advise(err, -ENODATA,
				    job->options->purpose == IMPORT_SAMPLES ? ADVICE_RECORD_SAMPLES
									    : ADVICE_RECORD_COUNTS);
	}
	if (f.truncated)
		import_warn(job, "truncated: only its complete rounds or samples were read");
	return MIN(r, 0);
}
