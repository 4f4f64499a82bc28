/* The reader of a user's file of groups. */
#include <assert.h>

#include "client/source/callstats/groups.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO(input) struct input *input = NULL;
	SCOPED(groups) struct groups groups = { 0 };
	struct error err = { 0 };

	if (input_open_bytes(data, size, &input, &err) < 0 || groups_read(&groups, input, &err) < 0)
		assert(err.message[0]);
	else
		assert(groups_match(&groups, "GC_Custom_SlowAllocateRaw") < groups.names.n);
	return 0;
}
