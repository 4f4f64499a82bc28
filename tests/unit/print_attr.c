/* print_attr EVENT: what the opener would ask the kernel for, to be compared with perf. */
#include <stdio.h>

#include "common/base/cleanup.h"
#include "daemon/pmu/event.h"

int main(int argc, char **argv)
{
	struct error err = { .message = "unknown event" };
	struct perf_event_attr attr;
	SCOPED(event) struct event event = { 0 };

	if (argc != 2 || event_parse(argv[1], false, &event, &err) < 0 ||
	    request_to_attr(&(struct open_request){ .code = event.encodings[0].code },
			    &(struct probe_types){ 0 }, &attr) < 0) {
		error_report(&err);
		return 1;
	}
	printf("%u %llu %d %d %d %d %d %d\n", attr.type, attr.config, (int)attr.exclude_user,
	       (int)attr.exclude_kernel, (int)attr.exclude_hv, (int)attr.exclude_guest,
	       (int)attr.precise_ip, (int)attr.exclude_host);
	return 0;
}
