/* Top-down analysis: what the CPU's issue slots were spent on, as bars that add up to the whole. */
#include <math.h>

#include "client/analysis/topdown.h"
#include "client/view/html/page.h"
#include "client/view/html/plot.h"
#include "client/view/html/sections.h"
#include "client/view/layout/digest.h"
#include "common/base/alloc.h"
#include "common/base/text.h"

#define NARROWEST_LABEL 0.08 /* of the bar */

static double share_of_node(const struct metrics *metrics, const struct topdown_node *node)
{
	const struct value *value = topdown_value(metrics, node);

	return value_is_known(value) ? fmin(fmax(value->number, 0), 1) : 0;
}

static void draw_segment(FILE *out, const struct topdown_node *node, double share, size_t colour)
{
	fprintf(out, "<div class=\"c%zu\" style=\"width:%.2f%%\" title=\"%s: %.1f%%\">", colour,
		100 * share, node->title, 100 * share);
	if (share >= NARROWEST_LABEL)
		page_element(out, "span", NULL, "%s %.0f%%", node->title, 100 * share);
	fputs("</div>", out);
}

/* Each node of level 2 lies under its parent, and has its colour. */
static void draw_level(FILE *out, const struct metrics *metrics, bool is_second)
{
	size_t colour = 0;

	fprintf(out, "<div class=\"stack%s\">", is_second ? " second" : "");
	FOREACH(node, topdown_nodes, topdown_nodes_size) {
		if (node->parent)
			continue;

		double left = share_of_node(metrics, node);
		if (!is_second && left > 0)
			draw_segment(out, node, left, colour);
		FOREACH(child, topdown_nodes, is_second ? topdown_nodes_size : 0) {
			double share = share_of_node(metrics, child);

			if (child->parent && streq(child->parent, node->name) && share > 0) {
				draw_segment(out, child, share, colour);
				left -= share;
			}
		}
		if (is_second && left > 0.001)
			fprintf(out, "<span style=\"width:%.2f%%\"></span>", 100 * left);
		colour++;
	}
	fputs("</div>", out);
}

static void print_shares(FILE *out, const struct metrics *metrics)
{
	size_t colour = 0;

	fputs("<div class=\"key\">", out);
	FOREACH(node, topdown_nodes, topdown_nodes_size) {
		const struct value *value = topdown_value(metrics, node);

		colour += !node->parent;
		if (!value || node->parent)
			continue;
		fprintf(out, "<span><i class=\"c%zu\"></i>%s ", colour - 1, node->title);
		if (value_is_known(value))
			fprintf(out, "%.1f%%", 100 * value->number);
		if (value->status != STATUS_COUNTED)
			fprintf(out, " (%s)",
				value_is_known(value) ? status_names[value->status] : "no value");
		fputs("</span>", out);
	}
	fputs("</div>", out);
}

void html_slots(FILE *out, const struct variant *variant, const char *side)
{
	SCOPED(digest) struct digest digest = { 0 };
	bool has_second = false;

	digest_make(&digest, variant);
	if (!topdown_is_present(&digest.metrics))
		return;
	FOREACH(node, topdown_nodes, topdown_nodes_size)
		has_second |= node->parent && share_of_node(&digest.metrics, node) > 0;

	AUTO_FREE char *verdict = topdown_verdict(&digest.metrics);
	AUTO_FREE char *title = xasprintf("Top-down%s%s", side ? " of " : "", side ?: "");
	figure_begin(out, title, "shares of the CPU's issue slots");
	draw_level(out, &digest.metrics, false);
	if (has_second)
		draw_level(out, &digest.metrics, true);
	print_shares(out, &digest.metrics);
	if (verdict)
		page_element(out, "p", NULL, "%s", verdict);
	figure_end(out, 0);
}
