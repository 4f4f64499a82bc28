#include "client/cli/dispatch.h"

#include "client/cli/help.h"
#include "client/cli/invocation.h"
#include "client/cli/remote_exec.h"

#include "client/source/tables/vendor.h"
#include "common/base/cleanup.h"
#include "common/base/file.h"
#include "common/base/text.h"

static int exec_program(const char *name, char *const *words, struct error *err)
{
	AUTO_FREE char *program = file_find_program(name);
	SCOPED(strv) struct strv argv = { 0 };

	if (!program) {
		error_fill(err, ERROR_LOCAL, "", "cannot find %s, which belongs to perfmonctl",
			   name);
		return error_advise(err, -ENOENT, "install perfmond again");
	}
	strv_add(&argv, "perfmonctl");
	for (char *const *word = words; *word; word++)
		strv_add(&argv, *word);
	execv(program, argv.items);
	return error_errno(err, "cannot run %s", program);
}

static int carry_out(struct invocation *call, char *const *words, enum dispatch_mode mode,
		     struct error *err)
{
	if (words[0] && (streq(words[0], "--version") || streq(words[0], "-V"))) {
		puts("perfmonctl " PACKAGE_VERSION);
		return 0;
	}

	int r = invocation_parse(call, verb_groups, words, err);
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
	if (mode == DISPATCH_ARRIVED)
		remote_exec_arrive(call);
	else if (remote_exec_is_needed(call))
		return remote_exec_run(call, words, err);
	if (call->verb->program)
		return exec_program(call->verb->program, words, err);
	return call->verb->run(call, err);
}

int dispatch(char *const *words, enum dispatch_mode mode)
{
	SCOPED(invocation) struct invocation call = { 0 };
	struct error err = { 0 };

	int status = carry_out(&call, words, mode, &err);
	/* A truncated result must not pass for a whole one. */
	if (status >= 0 && (fflush(stdout) != 0 || ferror(stdout)))
		status = error_errno(&err, "cannot write to standard output");
	if (status >= 0)
		return status;

	vendor_advise(&(struct vendor_options){ &call.shared.address, call.shared.tables, NULL },
		      &err);
	error_report(&err);
	return call.verb && call.verb->failure_status ? call.verb->failure_status : EXIT_TROUBLE;
}
