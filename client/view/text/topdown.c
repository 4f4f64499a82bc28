#include "client/view/text/topdown.h"

#include <math.h>

#include "client/analysis/topdown.h"
#include "client/view/layout/escape.h"
#include "client/view/layout/grid.h"
#include "client/view/layout/units.h"
#include "common/base/buffer.h"
#include "common/base/text.h"

#define INDENT 2
#define BAR_COLUMNS 30 /* for all slots */

bool topdown_tree_shows(const struct metrics *metrics, const struct value *value)
{
	const struct topdown_node *node = topdown_node_of(value->name);

	return node && topdown_value(metrics, node) == value && topdown_is_present(metrics);
}

static void draw_share(struct buffer *bar, double share)
{
	static const char *const eighths[] = { "", "▏", "▎", "▍", "▌", "▋", "▊", "▉" };
	long length = lround(MIN(MAX(share, 0), 1) * BAR_COLUMNS * 8);

	for (; length >= 8; length -= 8)
		buffer_puts(bar, "█");
	buffer_puts(bar, eighths[length]);
}

static const char *branch_of(const struct topdown_node *node)
{
	bool is_last = node + 1 == topdown_nodes + topdown_nodes_size || !node[1].parent;

	if (!node->parent)
		return "";
	return is_last ? "└ " : "├ ";
}

static void add_branch(struct grid *grid, const struct topdown_node *node,
		       const struct value *value, const struct topdown_node *bottleneck)
{
	bool is_culprit =
		bottleneck && (node == bottleneck || streq(node->name, bottleneck->parent ?: ""));
	bool is_useful = !node->meaning;
	SCOPED(buffer) struct buffer bar = { 0 };

	grid_add_row(grid);
	grid_add(grid, is_culprit ? STYLE_BOLD : STYLE_PLAIN, "%s%s", branch_of(node), value->name);
	if (value_is_known(value))
		grid_add(grid, style_of_value(value) ?: STYLE_BOLD, "%.1f%%", 100 * value->number);
	else
		grid_add(grid, STYLE_DIM, "%s", units_value(value).text);
	draw_share(&bar, value_is_known(value) ? value->number : 0);
	grid_add(grid, is_culprit ? STYLE_BAD : is_useful ? STYLE_GOOD : STYLE_DIM, "%s", bar.data);
	grid_add(grid, STYLE_DOUBTFUL, "%s", units_status(value).text);
}

void topdown_tree_print(const struct view *view, const struct metrics *metrics, bool markdown)
{
	AUTO_FREE char *verdict = topdown_verdict(metrics);
	SCOPED(grid) struct grid grid = { .alignment = "lrl", .indent = INDENT };
	const struct topdown_node *bottleneck = topdown_bottleneck(metrics);

	if (!verdict)
		return;
	if (markdown)
		grid_add_header(&grid, "category\tslots\tshare\tstatus");
	FOREACH(node, topdown_nodes, topdown_nodes_size)
		if (topdown_value(metrics, node))
			add_branch(&grid, node, topdown_value(metrics, node), bottleneck);

	fputc('\n', view->out);
	if (markdown) {
		grid_print_markdown(&grid, view->out);
		fputc('\n', view->out);
		escape_markdown(view->out, verdict);
	} else {
		grid_print(&grid, view);
		fprintf(view->out, "\n%*s", INDENT, "");
		style_puts(view, STYLE_BOLD, verdict);
	}
	fputc('\n', view->out);
}
