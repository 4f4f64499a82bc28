/* Which variants are the same benchmark: within a result, between results, and by a user's word. */
#pragma once

#include "client/analysis/lookup.h"
#include "common/model/result.h"

/*
 * Append a key for each variant, by which it is found in other results: its name, its parameters,
 * and its place among the variants that share both.
 */
void variant_keys(const struct result *result, struct strv *into);

/*
 * For each variant of `new`, the variant of `base` with its key. Failing that, the one with its
 * name, if no other on either side has that name. Failing that, NULL. The caller frees the array.
 */
const struct variant **pairing_between(const struct result *base, const struct result *new);
/*
 * For each variant, the first one; or with a parameter, the one that differs from it only in having
 * that parameter's first value. A base has itself, and a variant with no base has NULL.
 */
const struct variant **pairing_within(const struct result *result, const char *parameter);

/* Whether the word is the variant's name, the value of a parameter of it, or NAME=VALUE of one. */
bool variant_is_called(const struct variant *variant, const char *word);
/* The name, with the parameters if the name is ambiguous. The caller frees it. */
char *variant_label(const char *name, const struct dict *parameters, bool is_ambiguous);
/* Append that label for each variant. */
void variant_labels(const struct result *result, struct strv *into);
