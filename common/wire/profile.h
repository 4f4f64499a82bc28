/* The Profile of the interface file. */
#pragma once

#include "common/model/profile.h"
#include "common/wire/json_reader.h"
#include "common/wire/json_writer.h"

void encode_profile(struct json_writer *w, const char *key, const struct profile *profile);
/* Never NULL, but of no use if the reader has failed. */
struct profile *decode_profile(struct json_reader *r, struct json_object *json);
