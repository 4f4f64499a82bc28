/* Prometheus's text format, version 0.0.4. */
#pragma once

#include "client/exporter/collector.h"

#define EXPOSITION_CONTENT_TYPE "text/plain; version=0.0.4; charset=utf-8"

/* Append all that the collector knows. What it does not know is left out. */
void exposition_write(struct buffer *out, const struct collector *collector);
/* Append name="value" to a list of labels. What is not printable UTF-8 becomes \xNN. */
void exposition_add_label(struct buffer *labels, const char *name, const char *value);
