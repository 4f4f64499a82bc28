#include "client/exporter/window.h"

#include "client/analysis/growth.h"
#include "client/analysis/topdown.h"
#include "client/source/intervals.h"

static void add_growth(struct metrics *into, const struct metrics *later,
		       const struct metrics *earlier)
{
	FOREACH(value, later->values, later->n)
		metrics_add_growth(into, value,
				   earlier ? metrics_find(earlier, value->name) : NULL);
	metrics_derive(into);
	topdown_check_shares(into);
}

static const struct metrics *metrics_of_cpu(const struct parts *parts, int cpu)
{
	FOREACH(part, parts->items, parts->n)
		if (part->cpu == cpu)
			return &part->metrics;
	return NULL;
}

void window_update(struct window *window, const struct run *run, uint64_t now_ns)
{
	struct interval *growth = &window->growth;

	if (now_ns - window->newer.end_ns >= WINDOW_NS) {
		interval_clear(&window->older);
		window->older = window->newer;
		window->newer = (struct interval){ 0 };
		interval_extend(&window->newer, &(struct interval){ .end_ns = now_ns,
								    .metrics = run->metrics,
								    .parts = run->parts });
	}

	interval_clear(growth);
	*growth = (struct interval){ .start_ns = window->older.end_ns, .end_ns = now_ns };
	add_growth(&growth->metrics, &run->metrics, &window->older.metrics);
	FOREACH(part, run->parts.items, run->parts.n)
		add_growth(&parts_add(&growth->parts, part->cpu, NONE, NULL)->metrics,
			   &part->metrics, metrics_of_cpu(&window->older.parts, part->cpu));
}

void window_clear(struct window *window)
{
	interval_clear(&window->older);
	interval_clear(&window->newer);
	interval_clear(&window->growth);
	*window = (struct window){ 0 };
}
