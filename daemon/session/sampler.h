/* The rings of a sampling session, one for each CPU, and the histograms that they fill. */
#pragma once

#include "daemon/policy/quota.h"
#include "daemon/session/counters.h"

struct sampler;

/* Give the sampled events their rings. `keeps_samples`: for the intervals, one by one. */
int sampler_new(const struct plan *plan, struct counters *counters, struct account *account,
		bool keeps_samples, struct sampler **ret_sampler, struct error *err);
/* Give up the rings, before the counters are closed. The histograms stay. */
void sampler_stop(struct sampler *sampler);
void sampler_free(struct sampler *sampler);

/*
 * Empty the rings, and suspend or resume the events as the user's sample rate demands. Without
 * `counting`, the samples are thrown away. Times are taken from `origin_ns`.
 */
void sampler_drain(struct sampler *sampler, bool counting, uint64_t origin_ns);
/* Move the samples and losses since the last call into the interval. */
void sampler_cut(struct sampler *sampler, struct slice *interval);
/* One for each event of the plan. */
const struct sampling *sampler_totals(const struct sampler *sampler);
/* Whether a ring overflowed and the kernel has not yet said by how much. */
bool sampler_has_unreported_loss(const struct sampler *sampler);
