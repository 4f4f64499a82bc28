/* The methods that tell what the service, the machine and the caller can do. */
#include <fnmatch.h>
#include <math.h>

#include "common/base/alloc.h"
#include "common/base/clock.h"
#include "common/base/text.h"
#include "common/wire/encode.h"
#include "daemon/api/hosted.h"
#include "daemon/api/service.h"
#include "daemon/pmu/catalog.h"
#include "daemon/pmu/cpu.h"
#include "daemon/pmu/kernel.h"
#include "daemon/pmu/probe.h"
#include "daemon/pmu/topdown.h"
#include "daemon/policy/machine.h"

#define LONGEST_PATTERN 200

/* The build makes it from common/wire/io.perfmond.Counters.varlink. */
extern const char counters_description[];

static const char service_description[] =
	"# What every Varlink service offers.\n"
	"interface " SERVICE_INTERFACE "\n\n"
	"# Who this service is, and which interfaces it has.\n"
	"method GetInfo() -> (\n"
	"  vendor: string,\n  product: string,\n  version: string,\n  url: string,\n  interfaces: []string\n)\n\n"
	"# The definition of one of them.\n"
	"method GetInterfaceDescription(interface: string) -> (description: string)\n\n"
	"error InterfaceNotFound (interface: string)\n\n"
	"error MethodNotFound (method: string)\n\n"
	"error MethodNotImplemented (method: string)\n\n"
	"error InvalidParameter (parameter: string)\n\n"
	"error PermissionDenied ()\n\n"
	"error ExpectedMore ()\n";

static int handle_get_info(struct connection *connection, struct request *request,
			   struct error *err)
{
	struct json_writer *w = connection_begin(connection, false);

	jw_string(w, "vendor", PACKAGE_NAME);
	jw_string(w, "product", PACKAGE_NAME);
	jw_string(w, "version", PACKAGE_VERSION);
	jw_string(w, "url", "man:perfmond(8)");
	jw_array(w, "interfaces");
	jw_string(w, NULL, COUNTERS_INTERFACE);
	jw_string(w, NULL, SERVICE_INTERFACE);
	jw_end_array(w);
	connection_reply(connection);
	return 0;
}

static void decode_interface(struct json_reader *r, struct json_object *parameters,
			     struct request *into)
{
	jr_require(r, parameters, "interface");
	into->text = xstrdup(jr_string(r, parameters, "interface"));
}

static int handle_get_description(struct connection *connection, struct request *request,
				  struct error *err)
{
	bool is_ours = streq(request->text, COUNTERS_INTERFACE);

	if (!is_ours && !streq(request->text, SERVICE_INTERFACE))
		return error_raise(err, -ENOENT, ERROR_INTERFACE_NOT_FOUND, request->text, "%s",
				   "");
	jw_string(connection_begin(connection, false), "description",
		  is_ours ? counters_description : service_description);
	connection_reply(connection);
	return 0;
}

static void write_health(struct json_writer *w)
{
	struct store_health store = store_health(service.store);
	char paranoid[16];

	snprintf(paranoid, sizeof(paranoid), "%d", probe_paranoid());
	jw_object(w, "health");
	jw_uint(w, "uptimeSeconds", (kernel.now_ns() - machine.started_ns) / NS_PER_S);
	jw_uint(w, "connections", quota_in_use(MAX_CONNECTIONS_PER_USER));
	jw_uint(w, "sessions", hosted_count_running());
	jw_uint(w, "descriptors", quota_in_use(MAX_DESCRIPTORS_PER_USER));
	jw_uint(w, "sessionsStarted", service.sessions_started);
	jw_uint(w, "refusals", service.refusals);
	jw_uint(w, "storeOk", store.ok);
	jw_uint(w, "storeFailures", store.failures);
	jw_uint(w, "storeSetAside", store.set_aside);
	jw_uint(w, "storeReplaced", store.replaced);
	jw_raw(w, "paranoid", paranoid);
	jw_uint(w, "kernelMode", probe_may_count(true));
	jw_uint(w, "hardwareCounters", probe_has_hardware());
	jw_uint(w, "seccomp", !probe_may_count(false) && probe_is_filtered());
	jw_uint(w, "smt", cpu_has_smt());
	jw_uint(w, "nmiWatchdog", cpu_has_watchdog());
	jw_uint(w, "capPerfmon", machine.has_perfmon);
	jw_uint(w, "capSysAdmin", machine.has_sys_admin);
	jw_end_object(w);
}

static void write_cpus(struct json_writer *w, const struct cpulist *cpus)
{
	SCOPED(buffer) struct buffer text = { 0 };

	for (int first = -1; (first = cpulist_next(cpus, first)) >= 0;) {
		int last = first;

		while (cpulist_next(cpus, last) == last + 1)
			last++;
		buffer_printf(&text, text.size > 0 ? ",%d" : "%d", first);
		if (last > first)
			buffer_printf(&text, "-%d", last);
		first = last;
	}
	jw_optional_string(w, "cpus", text.data);
}

static void write_pmu(struct json_writer *w, const struct pmu *pmu)
{
	jw_object(w, NULL);
	jw_string(w, "name", pmu->name);
	jw_uint(w, "type", pmu->type);
	jw_bool(w, "core", pmu->is_core);
	write_cpus(w, &pmu->cpus);
	if (pmu->is_core) {
		AUTO_FREE char *id = cpu_id_of(pmu);
		const struct topdown_model *model = topdown_model_of(pmu);

		jw_optional_string(w, "cpuId", id);
		jw_optional_uint(w, "counters", probe_counters(pmu));
		jw_optional_string(w, "topdown", model ? model->name : NULL);
	}
	jw_end_object(w);
}

static void write_machine(struct json_writer *w)
{
	const struct pmus *pmus = pmus_get();

	jw_array(w, "pmus");
	FOREACH(pmu, pmus->items, pmus->n)
		write_pmu(w, *pmu);
	jw_end_array(w);
	jw_object(w, "constants");
	FOREACH(name, cpu_constant_names, cpu_n_constants)
		if (!isnan(cpu_constant(*name)))
			jw_double(w, *name, cpu_constant(*name));
	jw_end_object(w);
}

static int handle_describe(struct connection *connection, struct request *request,
			   struct error *err)
{
	bool is_privileged = machine.has_perfmon || machine.has_sys_admin || probe_paranoid() <= 0;
	struct json_writer *w = connection_begin(connection, false);
	struct host *host = machine_describe();

	encode_host(w, "host", host);
	host_free(host);
	jw_array(w, "allowedTargets");
	if (probe_may_count(false))
		jw_string(w, NULL, "pid");
	if (is_privileged && probe_may_count(false) &&
	    policy_is_system_wide(connection_peer(connection))) {
		jw_string(w, NULL, "cpus");
		jw_string(w, NULL, "cgroup");
	}
	jw_end_array(w);

	jw_object(w, "limits");
	for (size_t i = 0; i < N_SETTINGS; i++)
		jw_uint(w, setting_rows[i].key, settings.numbers[i]);
	jw_end_object(w);
	write_health(w);
	write_machine(w);
	jw_optional_string(w, "systemWideGroup", settings.system_wide_group);
	connection_reply(connection);
	return 0;
}

static void decode_pattern(struct json_reader *r, struct json_object *parameters,
			   struct request *into)
{
	into->text = xstrdup(jr_string(r, parameters, "pattern") ?: "");
	if (strlen(into->text) > LONGEST_PATTERN)
		jr_fail(r, "pattern", "at most 200 bytes long");
}

static void write_metric(struct json_writer *w, const struct catalog_entry *entry,
			 const struct peer *peer)
{
	const char *reason = entry->reason;

	if (!reason && entry->system_wide && !policy_is_system_wide(peer))
		reason = "it needs root or the system-wide group";
	jw_object(w, NULL);
	jw_string(w, "name", entry->name);
	jw_optional_string(w, "unit", entry->unit);
	jw_string(w, "description", entry->description);
	jw_bool(w, "available", !reason);
	jw_optional_string(w, "reason", reason);
	jw_end_object(w);
}

static int handle_list_metrics(struct connection *connection, struct request *request,
			       struct error *err)
{
	size_t n;
	const struct catalog_entry *entries = catalog_get(&n);
	struct json_writer *w = connection_begin(connection, false);

	jw_array(w, "metrics");
	FOREACH(entry, entries, n)
		if (strcasestr(entry->name, request->text) ||
		    fnmatch(request->text, entry->name, FNM_CASEFOLD) == 0)
			write_metric(w, entry, connection_peer(connection));
	jw_end_array(w);
	connection_reply(connection);
	return 0;
}

const struct method describing_methods[] = {
	{ COUNTERS_INTERFACE ".Describe", "", false, NULL, handle_describe },
	{ COUNTERS_INTERFACE ".ListMetrics", "pattern", false, decode_pattern,
	  handle_list_metrics },
	{ SERVICE_INTERFACE ".GetInfo", "", false, NULL, handle_get_info },
	{ SERVICE_INTERFACE ".GetInterfaceDescription", "interface", false, decode_interface,
	  handle_get_description },
	{ 0 },
};
