#include "client/verb/help.h"
#include "client/verb/invocation.h"
#include "common/base/cleanup.h"
#include "common/base/text.h"

static int dispatch(struct invocation *call, char **words, struct error *err)
{
	if (words[0] && (streq(words[0], "--version") || streq(words[0], "-V"))) {
		puts("perfmonctl " PACKAGE_VERSION);
		return 0;
	}

	int r = invocation_parse(call, words, err);
	if (r < 0)
		return r;
	if (!call->verb) {
		help_print_overview(call->wants_help ? stdout : stderr);
		return call->wants_help ? 0 : EXIT_TROUBLE;
	}
	if (call->wants_help) {
		help_print_verb(stdout, call->verb);
		return 0;
	}
	return call->verb->run(call, err);
}

int main(int argc, char **argv)
{
	SCOPED(invocation) struct invocation call = { 0 };
	struct error err = { 0 };

	int status = dispatch(&call, argv + (argc > 0), &err);
	/* A truncated result must not pass for a whole one. */
	if (status >= 0 && (fflush(stdout) != 0 || ferror(stdout)))
		status = error_errno(&err, "cannot write to standard output");
	if (status >= 0)
		return status;

	error_report(&err);
	return call.verb && call.verb->failure_status ? call.verb->failure_status : EXIT_TROUBLE;
}
