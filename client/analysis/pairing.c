#include "client/analysis/pairing.h"

#include "common/base/alloc.h"
#include "common/base/buffer.h"
#include "common/base/text.h"

/* Each text follows its length, so that no two lists of texts give one key. */
static char *make_key(struct lookup *seen, const char *name, const struct dict *parameters,
		      const char *except)
{
	SCOPED(strv) struct strv words = { 0 };

	FOREACH(parameter, parameters->items, parameters->n)
		if (!except || !streq(parameter->key, except))
			strv_add_once(&words, "%zu:%s%zu:%s", strlen(parameter->key),
				      parameter->key, strlen(parameter->value), parameter->value);
	strv_sort(&words);

	AUTO_FREE char *joined = strv_join(&words, "");
	AUTO_FREE char *key = xasprintf("%zu:%s%s", strlen(name), name, joined);
	return xasprintf("%s#%zu", key, (*lookup_slot(seen, key))++);
}

void variant_keys(const struct result *result, struct strv *into)
{
	SCOPED(lookup) struct lookup seen = { 0 };

	FOREACH(variant, result->variants, result->n_variants) {
		AUTO_FREE char *key = make_key(&seen, variant->name, &variant->parameters, NULL);

		strv_add(into, key);
	}
}

#define SHARED SIZE_MAX

/* Under each name, one more than its variant's index, or SHARED. */
static void index_names(const struct result *result, struct lookup *into)
{
	for (size_t i = 0; i < result->n_variants; i++) {
		size_t *slot = lookup_slot(into, result->variants[i].name);

		*slot = *slot ? SHARED : i + 1;
	}
}

const struct variant **pairing_between(const struct result *base, const struct result *new)
{
	const struct variant **bases = xcalloc(new->n_variants + 1, sizeof(struct variant *));
	SCOPED(lookup) struct lookup by_key = { 0 }, base_names = { 0 }, new_names = { 0 };
	SCOPED(strv) struct strv base_keys = { 0 }, new_keys = { 0 };

	variant_keys(base, &base_keys);
	variant_keys(new, &new_keys);
	index_names(base, &base_names);
	index_names(new, &new_names);
	for (size_t i = 0; i < base_keys.n; i++)
		*lookup_slot(&by_key, base_keys.items[i]) = i + 1;

	for (size_t i = 0; i < new_keys.n; i++) {
		const char *name = new->variants[i].name;
		size_t place = *lookup_slot(&by_key, new_keys.items[i]);

		if (place == 0 && *lookup_slot(&new_names, name) != SHARED)
			place = *lookup_slot(&base_names, name);
		if (place != 0 && place != SHARED)
			bases[i] = &base->variants[place - 1];
	}
	return bases;
}

const struct variant **pairing_within(const struct result *result, const char *parameter)
{
	const struct variant **bases = xcalloc(result->n_variants + 1, sizeof(struct variant *));
	SCOPED(lookup) struct lookup by_key = { 0 }, seen = { 0 };
	SCOPED(strv) struct strv keys = { 0 };
	const char *first = NULL;

	if (!parameter) {
		FOREACH(base, bases, result->n_variants)
			*base = result->variants;
		return bases;
	}
	/* Several commands share their parameters, and pair in their order. */
	FOREACH(variant, result->variants, result->n_variants) {
		const char *value = dict_get(&variant->parameters, parameter);
		AUTO_FREE char *key = make_key(&seen, value ?: "", &variant->parameters, parameter);

		first = first ?: value;
		strv_add(&keys, strchr(key, ':') + 1 + strlen(value ?: ""));
		if (value && streq(value, first))
			*lookup_slot(&by_key, keys.items[keys.n - 1]) = keys.n;
	}
	for (size_t i = 0; i < keys.n; i++) {
		size_t place = *lookup_slot(&by_key, keys.items[i]);

		if (place > 0 && dict_get(&result->variants[i].parameters, parameter))
			bases[i] = &result->variants[place - 1];
	}
	return bases;
}

bool variant_is_called(const struct variant *variant, const char *word)
{
	FOREACH(parameter, variant->parameters.items, variant->parameters.n) {
		const char *rest = text_after(word, parameter->key);

		if (streq(word, parameter->value) ||
		    (rest && rest[0] == '=' && streq(rest + 1, parameter->value)))
			return true;
	}
	return streq(word, variant->name);
}

char *variant_label(const char *name, const struct dict *parameters, bool is_ambiguous)
{
	struct buffer label = { 0 };

	buffer_puts(&label, name);
	if (is_ambiguous && parameters->n > 0) {
		FOREACH(parameter, parameters->items, parameters->n)
			buffer_printf(&label, "%s%s = %s",
				      parameter == parameters->items ? " (" : ", ", parameter->key,
				      parameter->value);
		buffer_putc(&label, ')');
	}
	return buffer_steal(&label);
}

void variant_labels(const struct result *result, struct strv *into)
{
	SCOPED(lookup) struct lookup names = { 0 };

	index_names(result, &names);
	FOREACH(variant, result->variants, result->n_variants) {
		AUTO_FREE char *label =
			variant_label(variant->name, &variant->parameters,
				      *lookup_slot(&names, variant->name) == SHARED);

		strv_add(into, label);
	}
}
