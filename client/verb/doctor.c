#include "client/source/doctor/doctor.h"
#include "client/cli/verb.h"
#include "client/view/layout/output.h"
#include "client/view/text/findings.h"

static int doctor_run(struct invocation *call, struct error *err)
{
	SCOPED(findings) struct findings findings = { 0 };
	AUTO(output) struct output *output = NULL;

	int r = output_open_report(call->shared.output, call->shared.format, findings_printers,
				   &output, err);
	if (r < 0)
		return r;

	doctor_check_daemon(&call->shared.address, &findings);
	doctor_check_noise("", &findings);
	r = output_report(output, &findings, err);
	if (r < 0)
		return r;
	return findings_count(&findings, SEVERITY_PROBLEM) > 0 ? EXIT_TROUBLE : 0;
}

const struct verb verb_doctor = {
	.name = "doctor",
	.usage = "[OPTION]...",
	.summary = "Check what you can count here, and what adds noise",
	.description = "It changes nothing. The exit status is 2 if it finds a problem.",
	.examples = "perfmonctl doctor\n"
		    "perfmonctl -H lab7 doctor --json",
	.shared = SHARED_DAEMON | SHARED_OUTPUT,
	.takes_no_args = true,
	.run = doctor_run,
};
