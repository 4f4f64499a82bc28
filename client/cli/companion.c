#include "client/cli/companion.h"

#include "client/cli/invocation.h"
#include "common/base/text.h"

int verb_find(const char *name, const struct verb **ret_verb, struct error *err)
{
	if (!streq(name, companion_verb->name))
		return error_set(err, -EINVAL, "unknown verb \"%s\"", name);
	*ret_verb = companion_verb;
	return 0;
}

int main(int argc, char **argv)
{
	SCOPED(invocation) struct invocation call = { 0 };
	struct error err = { 0 };

	int status = invocation_parse(&call, argv + (argc > 0), &err);
	if (status == 0 && (!call.verb || call.wants_help))
		status =
			error_set(&err, -EINVAL, "run this as perfmonctl %s", companion_verb->name);
	/* perfmonctl has already gone to the host that -H names. */
	call.shared.address.host = NULL;
	if (status == 0)
		status = companion_verb->run(&call, &err);
	if (status >= 0)
		return status;
	error_report(&err);
	return EXIT_TROUBLE;
}
