#include "client/source/callstats/tally.h"

#include <string.h>

#include "common/base/alloc.h"

#define SLOT_BITS 15
#define N_SLOTS (1U << SLOT_BITS)
_Static_assert(TALLY_MAX_NAMES < N_SLOTS, "a search must find a free slot");

static size_t hash(const char *text, size_t size)
{
	const uint64_t odd = UINT64_C(0x9e3779b97f4a7c15);
	uint64_t sum = size, word;

	for (; size >= sizeof(word); size -= sizeof(word), text += sizeof(word)) {
		memcpy(&word, text, sizeof(word));
		sum = (sum ^ word) * odd;
		sum ^= sum >> 32;
	}
	while (size > 0)
		sum = sum * 257 + (unsigned char)text[--size];
	return sum * odd >> (64 - SLOT_BITS);
}

/* The slot that holds the name, or the free one where it belongs. */
static uint16_t *find_slot(const struct tally *tally, const char *text, size_t size)
{
	for (size_t i = hash(text, size);; i = (i + 1) % N_SLOTS) {
		if (tally->slots[i] == 0)
			return &tally->slots[i];

		const struct tally_name *name = &tally->names[tally->slots[i] - 1];
		if (name->size == size && memcmp(name->text, text, size) == 0)
			return &tally->slots[i];
	}
}

static int add_name(struct tally *tally, const char *text, size_t size, struct error *err)
{
	if (size == 0 || size > TALLY_LONGEST_NAME || memchr(text, '\0', size))
		return error_set(err, -EBADMSG,
				 "a counter's name is empty, holds a NUL or is over %d bytes",
				 TALLY_LONGEST_NAME);
	if (tally->n_names == TALLY_MAX_NAMES)
		return error_set(err, -E2BIG, "more than %d different counters", TALLY_MAX_NAMES);

	*PUSH(tally->names, tally->n_names) =
		(struct tally_name){ .text = xstrndup(text, size), .size = size };
	return 0;
}

struct calls *tally_pending(struct tally *tally, const char *name, size_t size, struct error *err)
{
	if (!tally->slots) {
		tally->slots = xcalloc(N_SLOTS, sizeof(*tally->slots));
		tally->pending = xcalloc(TALLY_MAX_NAMES, sizeof(*tally->pending));
	}

	uint16_t *slot = find_slot(tally, name, size);
	if (*slot == 0) {
		if (add_name(tally, name, size, err) < 0)
			return NULL;
		*slot = (uint16_t)tally->n_names;
	}

	struct tally_name *found = &tally->names[*slot - 1];
	if (!found->is_pending) {
		found->is_pending = true;
		found->pending = (struct calls){ 0 };
		tally->pending[tally->n_pending++] = *slot - 1;
	}
	return &found->pending;
}

void tally_commit(struct tally *tally)
{
	FOREACH(index, tally->pending, tally->n_pending) {
		struct tally_name *name = &tally->names[*index];

		name->sum.count += name->pending.count;
		name->sum.duration_ns += name->pending.duration_ns;
		name->is_pending = false;
		name->is_kept = tally->has_calls = true;
	}
	tally->n_pending = 0;
}

void tally_end_run(struct tally *tally)
{
	struct tally_run *run = PUSH(tally->runs, tally->n_runs);

	run->gap = tally->gap;
	FOREACH(name, tally->names, tally->n_names) {
		*PUSH(run->calls, run->n) = name->sum;
		name->sum = (struct calls){ 0 };
		name->is_pending = false;
	}
	tally->n_pending = 0;
	tally->has_calls = false;
	tally->gap = NULL;
}

struct calls tally_get(const struct tally *tally, size_t run, size_t name)
{
	return name < tally->runs[run].n ? tally->runs[run].calls[name] : (struct calls){ 0 };
}

void tally_clear(struct tally *tally)
{
	FOREACH(name, tally->names, tally->n_names)
		free(name->text);
	FOREACH(run, tally->runs, tally->n_runs)
		free(run->calls);
	free(tally->names);
	free(tally->runs);
	free(tally->slots);
	free(tally->pending);
	strv_clear(&tally->warnings);
	*tally = (struct tally){ 0 };
}
