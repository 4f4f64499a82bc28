#include "client/source/import/decompress.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#define ZLIB_CONST
#include <zlib.h>
#include <zstd.h>

#include "common/base/alloc.h"

#define GZIP_ONLY (16 + MAX_WBITS)

#define FUNCTION(name) __typeof__(&(name)) name
#define LOAD(library, table, name) ((table).name = (__typeof__(&(name)))dlsym((library), #name))

static struct {
	FUNCTION(inflateInit2_);
	FUNCTION(inflate);
	FUNCTION(inflateReset);
	FUNCTION(inflateEnd);
} zlib;

static struct {
	FUNCTION(ZSTD_createDStream);
	FUNCTION(ZSTD_decompressStream);
	FUNCTION(ZSTD_isError);
	FUNCTION(ZSTD_getErrorName);
	FUNCTION(ZSTD_freeDStream);
} zstd;

struct decompressor {
	enum compression kind;
	bool complete;
	z_stream gzip;
	ZSTD_DStream *zstd;
};

enum compression compression_detect(const char *data, size_t size)
{
	if (size >= 2 && memcmp(data, "\x1f\x8b", 2) == 0)
		return COMPRESSION_GZIP;
	if (size >= 4 && memcmp(data, "\x28\xb5\x2f\xfd", 4) == 0)
		return COMPRESSION_ZSTD;
	return COMPRESSION_NONE;
}

static int missing_library(const char *format, const char *package, struct error *err)
{
	error_fill(err, ERROR_LOCAL, "", "cannot unpack %s data: %s", format, dlerror());
	return error_advise(err, -ELIBACC, "install %s", package);
}

static int gzip_start(struct decompressor *d, struct error *err)
{
	void *library = dlopen("libz.so.1", RTLD_LAZY);

	if (!library || !LOAD(library, zlib, inflateInit2_) || !LOAD(library, zlib, inflate) ||
	    !LOAD(library, zlib, inflateReset) || !LOAD(library, zlib, inflateEnd))
		return missing_library("gzip", "zlib1g", err);
	if (zlib.inflateInit2_(&d->gzip, GZIP_ONLY, ZLIB_VERSION, sizeof(d->gzip)) != Z_OK)
		return error_set(err, -ENOMEM, "cannot start zlib");
	return 0;
}

static int zstd_start(struct decompressor *d, struct error *err)
{
	void *library = dlopen("libzstd.so.1", RTLD_LAZY);

	if (!library || !LOAD(library, zstd, ZSTD_createDStream) ||
	    !LOAD(library, zstd, ZSTD_decompressStream) || !LOAD(library, zstd, ZSTD_isError) ||
	    !LOAD(library, zstd, ZSTD_getErrorName) || !LOAD(library, zstd, ZSTD_freeDStream))
		return missing_library("zstd", "libzstd1", err);
	/* It refuses windows above 128 MiB, so a frame cannot ask for any amount of memory. */
	d->zstd = zstd.ZSTD_createDStream();
	return d->zstd ? 0 : error_set(err, -ENOMEM, "cannot start libzstd");
}

int decompressor_new(enum compression kind, struct decompressor **ret_decompressor,
		     struct error *err)
{
	struct decompressor *d = NEW(struct decompressor);

	d->kind = kind;
	int r = kind == COMPRESSION_GZIP ? gzip_start(d, err) : zstd_start(d, err);
	if (r < 0) {
		free(d);
		return r;
	}
	*ret_decompressor = d;
	return 0;
}

void decompressor_free(struct decompressor *d)
{
	if (!d)
		return;
	if (d->kind == COMPRESSION_GZIP)
		zlib.inflateEnd(&d->gzip);
	else
		zstd.ZSTD_freeDStream(d->zstd);
	free(d);
}

static void advance(struct transfer *t, size_t used, size_t made)
{
	t->in += used;
	t->in_size -= used;
	t->out += made;
	t->out_size -= made;
}

static int gzip_run(struct decompressor *d, struct transfer *t, struct error *err)
{
	z_stream *z = &d->gzip;

	if (d->complete) {
		/* Tapes and block devices pad with zeros, which gzip(1) passes over too. */
		while (t->in_size > 0 && *t->in == '\0')
			advance(t, 1, 0);
		if (t->in_size == 0)
			return 0;
		zlib.inflateReset(z);
	}
	z->next_in = (const Bytef *)t->in;
	z->avail_in = (uInt)MIN(t->in_size, UINT_MAX);
	z->next_out = (Bytef *)t->out;
	z->avail_out = (uInt)MIN(t->out_size, UINT_MAX);

	int r = zlib.inflate(z, Z_NO_FLUSH);
	if (r != Z_OK && r != Z_STREAM_END && r != Z_BUF_ERROR)
		return error_set(err, -EBADMSG, "damaged gzip data (%s)",
				 z->msg ? z->msg : "no reason given");
	advance(t, (size_t)((const char *)z->next_in - t->in),
		(size_t)((char *)z->next_out - t->out));
	d->complete = r == Z_STREAM_END;
	return 0;
}

static int zstd_run(struct decompressor *d, struct transfer *t, struct error *err)
{
	ZSTD_inBuffer in = { .src = t->in, .size = t->in_size };
	ZSTD_outBuffer out = { .dst = t->out, .size = t->out_size };

	if (d->complete && t->in_size == 0)
		return 0;

	size_t r = zstd.ZSTD_decompressStream(d->zstd, &out, &in);
	if (zstd.ZSTD_isError(r))
		return error_set(err, -EBADMSG, "damaged zstd data (%s)",
				 zstd.ZSTD_getErrorName(r));
	advance(t, in.pos, out.pos);
	d->complete = r == 0;
	return 0;
}

int decompressor_run(struct decompressor *d, struct transfer *transfer, struct error *err)
{
	return d->kind == COMPRESSION_GZIP ? gzip_run(d, transfer, err)
					   : zstd_run(d, transfer, err);
}

bool decompressor_is_complete(const struct decompressor *d)
{
	return d->complete;
}
