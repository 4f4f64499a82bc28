#include "client/cli/finish.h"
#include "client/cli/request.h"
#include "client/source/daemon/watch.h"
#include "common/base/alloc.h"
#include "common/base/clock.h"
#include "common/base/file.h"
#include "common/base/parse.h"

#define MOST_PROCESSES 64

/* A session, on a connection of its own, for each process. */
struct attachments {
	struct request requests[MOST_PROCESSES];
	struct watched_target targets[MOST_PROCESSES];
	uint64_t pids[MOST_PROCESSES];
	size_t n;
};

static void attachments_clear(struct attachments *all)
{
	for (size_t i = 0; i < all->n; i++) {
		request_clear(&all->requests[i]);
		connection_free(all->targets[i].connection);
	}
}

static bool is_listed(const struct strv *pids, size_t n, uint64_t pid)
{
	uint64_t listed;

	FOREACH(text, pids->items, n)
		if (parse_u64(*text, &listed) == 0 && listed == pid)
			return true;
	return false;
}

static bool has_listed_ancestor(const struct strv *pids, uint64_t pid)
{
	do {
		AUTO_FREE char *status = file_read_text("/proc/%ju/status", (uintmax_t)pid);
		const char *parent = status ? strstr(status, "\nPPid:") : NULL;

		pid = parent ? strtoull(parent + strlen("\nPPid:"), NULL, 10) : 0;
	} while (pid > 0 && !is_listed(pids, pids->n, pid));
	return pid > 0;
}

/* A process that is named twice, or that another's --children takes in, is counted once. */
static int choose_processes(const struct invocation *call, struct attachments *all,
			    struct error *err)
{
	const struct strv *pids = &call->shared.pids;
	bool children = call->shared.children;

	if (pids->n > MOST_PROCESSES)
		return usage_error(call, err, "-p: give at most %d processes, or their cgroup",
				   MOST_PROCESSES);
	if (pids->n > 1 && children && call->shared.address.host)
		return usage_error(call, err, "with -H, --children takes one process");
	for (size_t i = 0; i < pids->n; i++) {
		uint64_t pid = 0;

		parse_u64(pids->items[i], &pid);
		if (!is_listed(pids, i, pid) &&
		    !(children && pids->n > 1 && has_listed_ancestor(pids, pid)))
			all->pids[all->n++] = pid;
	}
	all->n = all->n ?: 1;
	return 0;
}

static int prepare_requests(const struct invocation *call, struct attachments *all,
			    struct error *err)
{
	int r = choose_processes(call, all, err);

	for (size_t i = 0; i < all->n && r == 0; i++) {
		struct request *request = &all->requests[i];
		struct invocation single = *call;

		single.shared.pid = all->pids[i];
		single.shared.pids = (struct strv){ 0 };
		r = request_for_target(request, &single, err);
		request->spec.interval_ns = request->spec.interval_ns ?: NS_PER_S;
		/* Only the client can name functions, so it stores that result itself. */
		request->spec.no_save |= request->spec.by_function;
		all->targets[i] = (struct watched_target){ NULL, &request->spec, request->pidfd };
	}
	if (r == 0 && all->requests[0].spec.by_function &&
	    (all->n > 1 || call->shared.address.host))
		return usage_error(call, err, "--by function takes one process, on this machine");
	return r;
}

static int attach_run(struct invocation *call, struct error *err)
{
	SCOPED(attachments) struct attachments all = { 0 };
	AUTO(output) struct output *output = NULL;
	AUTO(result) struct result *result = NULL;
	const struct watched_target *first = &all.targets[0];
	struct address address = call->shared.address;
	struct interval_sink sink;

	int r = prepare_requests(call, &all, err)
			?: finish_open_live(&call->shared, &output, &sink, err);
	for (size_t i = 0; i < all.n && r == 0; i++) {
		r = address_connect(&address, 0, &all.targets[i].connection, err);
		/* If the daemon is a private one, the others use it too. */
		if (r == 0 && !address.host)
			address.socket = connection_socket(first->connection);
	}
	if (r != 0)
		return r;

	bool saves_here = all.n > 1 || first->spec->by_function;
	sink.keep |= saves_here && !call->shared.no_save;
	r = all.n == 1 ? watch_target(first->connection, first->spec, first->pidfd, &sink, &result,
				      err)
		       : watch_targets(all.targets, all.n, &sink, &result, err);
	if (r < 0)
		return r;
	if (saves_here)
		finish_save(first->connection, &call->shared, result);
	return finish_session(result, output, err);
}

const struct verb verb_attach = {
	.name = "attach",
	.usage = "TARGET [-I TIME] [-d TIME] [OPTION]...",
	.summary = "Count a running process, CPUs or a cgroup, live",
	.description =
		"TARGET is one of -p, -a, -C, -G and -u. It prints an interval each second, and the\n"
		"totals when the target exits, after -d, or on Ctrl-C. Several processes are added up.",
	.examples = "perfmonctl attach -p 1234\n"
		    "perfmonctl attach -p 1234,1240 --by thread -I 500ms -d 10s\n"
		    "perfmonctl attach -u nginx.service -m cpi,cache-miss-rate -f jsonl",
	.shared = SHARED_SESSION | SHARED_OUTPUT,
	.takes_no_args = true,
	.run = attach_run,
};
