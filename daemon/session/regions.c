#include "daemon/session/regions.h"

#include "common/base/alloc.h"
#include "common/base/text.h"
#include "daemon/session/render.h"
#include "daemon/session/scaling.h"

/* A session with hundreds of events gets fewer regions. */
#define MOST_BYTES ((size_t)1 << 20)

/* These tell of the session so far, and need not hold for one stretch of it. */
#define FLAGS_OF_THE_WHOLE (TALLY_SCALED | TALLY_OFFSPRING | TALLY_OTHER_CORES | TALLY_UNTIMED)

struct region {
	char *name;
	uint64_t calls, open_calls;
	bool has_stray_end;
	struct slice *sum;    /* of the stretches that are over */
	struct slice *opened; /* the session's totals when the open stretch began */
};

/* A stretch is scaled by its own times: it may have had more of the counters than the whole. */
static void add_stretch(struct slice *sum, const struct plan *plan, const struct slice *from,
			const struct slice *to)
{
	AUTO(slice) struct slice *stretch = slice_new(sum->width, 1);

	for (size_t i = 0; i < sum->width; i++) {
		stretch->cells[i].raw = reading_since(&to->cells[i].raw, &from->cells[i].raw);
		stretch->cells[i].flags = to->cells[i].flags & ~FLAGS_OF_THE_WHOLE;
	}
	scaling_estimate(plan, stretch->cells, false);
	stretch->active_ns = to->active_ns - MIN(from->active_ns, to->active_ns);
	slice_merge(&sum, stretch);
}

size_t regions_bytes(const struct regions *regions)
{
	if (regions->n == 0)
		return 0;
	return regions->n *
	       (sizeof(struct region) + REGION_NAME_MAX + 2 * slice_bytes(regions->items[0].sum));
}

/* NULL if there is no room for another. */
static struct region *region_named(struct regions *regions, const char *name, size_t width)
{
	FOREACH(region, regions->items, regions->n)
		if (streq(region->name, name))
			return region;
	if (regions->n == REGIONS_MAX || regions_bytes(regions) > MOST_BYTES)
		return NULL;

	struct region *region = PUSH(regions->items, regions->n);
	*region = (struct region){ .name = xstrdup(name),
				   .sum = slice_new(width, 1),
				   .opened = slice_new(width, 1) };
	return region;
}

int regions_mark(struct regions *regions, const struct plan *plan, const char *name, bool is_end,
		 const struct slice *totals, struct error *err)
{
	if (!name[0] || strlen(name) > REGION_NAME_MAX)
		return error_raise(err, -EINVAL, ERROR_INVALID_PARAMETER, "region",
				   "a region's name has 1 to %d bytes", REGION_NAME_MAX);

	struct region *region = region_named(regions, name, totals->width);
	if (!region) {
		regions->has_overflowed = true;
		return error_raise(err, -E2BIG, ERROR_INVALID_PARAMETER, "region",
				   "this session has room for %zu regions", regions->n);
	}

	if (!is_end) {
		region->calls++;
		if (region->open_calls++ > 0)
			return 0;
		memcpy(region->opened->cells, totals->cells, totals->width * sizeof(struct tally));
		region->opened->active_ns = totals->active_ns;
	} else if (region->open_calls == 0) {
		region->has_stray_end = true;
	} else if (--region->open_calls == 0) {
		add_stretch(region->sum, plan, region->opened, totals);
	}
	return 0;
}

static void render_region(const struct region *region, const struct plan *plan,
			  const struct slice *totals, struct part *into)
{
	AUTO(slice) struct slice *sum = slice_copy(region->sum);
	SCOPED(interval) struct interval counted = { 0 };

	if (region->open_calls > 0)
		add_stretch(sum, plan, region->opened, totals);
	render_interval(plan, &(struct part_labels){ 0 }, sum, &counted);
	into->group = xstrdup(GROUP_REGION);
	metrics_add(&into->metrics, "calls", NULL, (double)region->calls);
	FOREACH(value, counted.metrics.values, counted.metrics.n)
		metrics_add_copy(&into->metrics, value);
}

void regions_render(const struct regions *regions, const struct plan *plan,
		    const struct slice *totals, bool is_over, struct run *into,
		    struct strv *warnings)
{
	FOREACH(region, regions->items, regions->n) {
		struct part *part = parts_add(&into->parts, NONE, NONE, region->name);
		bool is_left_open = region->open_calls > 0 && is_over;
		const char *fault = is_left_open ? "was begun more often than it was ended"
				    : region->has_stray_end ? "was ended while it was not open"
							    : NULL;

		render_region(region, plan, totals, part);
		if (!fault)
			continue;

		AUTO_FREE char *reason = xasprintf("the region %s", fault);
		strv_add_once(warnings, "the region \"%s\" %s", region->name, fault);
		FOREACH(value, part->metrics.values, part->metrics.n)
			value_degrade(value, region->calls ? STATUS_PARTIAL : STATUS_NOT_COUNTED,
				      reason);
	}
	if (regions->has_overflowed)
		strv_add_once(warnings, "only the first %zu regions were counted; use fewer names",
			      regions->n);
}

void regions_clear(struct regions *regions)
{
	FOREACH(region, regions->items, regions->n) {
		free(region->name);
		slice_free(region->sum);
		slice_free(region->opened);
	}
	free(regions->items);
	*regions = (struct regions){ 0 };
}
