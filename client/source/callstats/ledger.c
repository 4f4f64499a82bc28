#include "client/source/callstats/ledger.h"

#include <string.h>

#include "common/base/alloc.h"

#define SLOT_BITS 15
#define N_SLOTS (1U << SLOT_BITS)
_Static_assert(LEDGER_MAX_NAMES < N_SLOTS, "a search must find a free slot");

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
static uint16_t *find_slot(const struct ledger *ledger, const char *text, size_t size)
{
	for (size_t i = hash(text, size);; i = (i + 1) % N_SLOTS) {
		if (ledger->slots[i] == 0)
			return &ledger->slots[i];

		const struct ledger_name *name = &ledger->names[ledger->slots[i] - 1];
		if (name->size == size && memcmp(name->text, text, size) == 0)
			return &ledger->slots[i];
	}
}

static int add_name(struct ledger *ledger, const char *text, size_t size, struct error *err)
{
	if (size == 0 || size > LEDGER_LONGEST_NAME || memchr(text, '\0', size))
		return error_set(err, -EBADMSG,
				 "a counter's name is empty, holds a NUL or is over %d bytes",
				 LEDGER_LONGEST_NAME);
	if (ledger->n_names == LEDGER_MAX_NAMES)
		return error_set(err, -E2BIG, "more than %d different counters", LEDGER_MAX_NAMES);

	*PUSH(ledger->names, ledger->n_names) =
		(struct ledger_name){ .text = xstrndup(text, size), .size = size };
	return 0;
}

struct calls *ledger_pending(struct ledger *ledger, const char *name, size_t size,
			     struct error *err)
{
	if (!ledger->slots) {
		ledger->slots = xcalloc(N_SLOTS, sizeof(*ledger->slots));
		ledger->pending = xcalloc(LEDGER_MAX_NAMES, sizeof(*ledger->pending));
	}

	uint16_t *slot = find_slot(ledger, name, size);
	if (*slot == 0) {
		if (add_name(ledger, name, size, err) < 0)
			return NULL;
		*slot = (uint16_t)ledger->n_names;
	}

	struct ledger_name *found = &ledger->names[*slot - 1];
	if (!found->is_pending) {
		found->is_pending = true;
		found->pending = (struct calls){ 0 };
		ledger->pending[ledger->n_pending++] = *slot - 1;
	}
	return &found->pending;
}

void ledger_commit(struct ledger *ledger)
{
	FOREACH(index, ledger->pending, ledger->n_pending) {
		struct ledger_name *name = &ledger->names[*index];

		name->sum.count += name->pending.count;
		name->sum.duration_ns += name->pending.duration_ns;
		name->is_pending = false;
		name->is_kept = ledger->has_calls = true;
	}
	ledger->n_pending = 0;
}

void ledger_end_run(struct ledger *ledger)
{
	struct ledger_run *run = PUSH(ledger->runs, ledger->n_runs);

	run->gap = ledger->gap;
	FOREACH(name, ledger->names, ledger->n_names) {
		*PUSH(run->calls, run->n) = name->sum;
		name->sum = (struct calls){ 0 };
		name->is_pending = false;
	}
	ledger->n_pending = 0;
	ledger->has_calls = false;
	ledger->gap = NULL;
}

struct calls ledger_get(const struct ledger *ledger, size_t run, size_t name)
{
	return name < ledger->runs[run].n ? ledger->runs[run].calls[name] : (struct calls){ 0 };
}

void ledger_clear(struct ledger *ledger)
{
	FOREACH(name, ledger->names, ledger->n_names)
		free(name->text);
	FOREACH(run, ledger->runs, ledger->n_runs)
		free(run->calls);
	free(ledger->names);
	free(ledger->runs);
	free(ledger->slots);
	free(ledger->pending);
	strv_clear(&ledger->warnings);
	*ledger = (struct ledger){ 0 };
}
