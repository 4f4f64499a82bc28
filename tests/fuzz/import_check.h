/* What the fuzz targets of the file readers share. */
#pragma once

#include "client/source/import/reader.h"
#include "common/wire/decode.h"
#include "common/wire/encode.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* What a reader makes must be a result that we can write, and read again. */
static inline void check_round_trip(const struct result *result)
{
	SCOPED(buffer) struct buffer text = { 0 };
	AUTO_JSON struct json_object *json = NULL;
	AUTO(result) struct result *again = NULL;
	struct error err;

	encode_result(&(struct json_writer){ .out = &text }, NULL, result, ENCODE_INTERVALS);
	if (json_parse(text.data, text.size, SIZE_MAX, &json, &err) == 0)
		again = decode_result(&(struct json_reader){ .err = &err }, json);
	if (!again)
		abort();
}

/* With no reader, the kind of file is detected. */
static inline void fuzz_reader(import_reader *reader, const uint8_t *data, size_t size)
{
	AUTO(input) struct input *input = NULL;
	struct error err = { 0 };

	if (input_open_bytes(data, size, &input, &err) < 0 ||
	    (!reader && detect_reader(input, &reader, &err) < 0))
		return;

	struct import_job job = { input, &(struct import_options){ 0 },
				  result_new(ORIGIN_IMPORTED) };
	/* The JSON readers take any finite number, so their sums need not be one. */
	if (reader(&job, &err) == 0 && (reader == read_perf_data || reader == read_stat_text))
		check_round_trip(job.result);
	result_free(job.result);
}
