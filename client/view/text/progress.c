#include "client/view/text/progress.h"

#include <sys/ioctl.h>

#include "client/view/layout/escape.h"
#include "common/base/buffer.h"
#include "common/base/cleanup.h"
#include "common/base/clock.h"
#include "common/base/text.h"

#define BAR_COLUMNS 24
#define REDRAW_NS (100 * NS_PER_MS)
#define ERASE_LINE "\r\033[K"

static size_t terminal_columns(void)
{
	struct winsize size;

	return ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 1 ? size.ws_col : 80;
}

/* A line that wraps could not be erased. */
static void cut_to(struct buffer *line, size_t columns)
{
	buffer_truncate(line, MIN(line->size, 4 * columns));
	while (line->size > 0 && escape_width(line->data) > columns) {
		size_t length = line->size - 1;

		while (length > 0 && (line->data[length] & 0xc0) == 0x80)
			length--;
		buffer_truncate(line, length);
	}
}

void progress_draw(struct progress *progress, const char *text, uint64_t done, uint64_t total,
		   uint64_t left_ns, bool at_once)
{
	uint64_t now_ns = clock_monotonic_ns();

	if (progress->is_drawn && !at_once && now_ns - progress->drawn_ns < REDRAW_NS)
		return;

	SCOPED(buffer) struct buffer line = { 0 };
	AUTO_FREE char *safe = text_escape(text);
	uintmax_t seconds = (left_ns + NS_PER_S - 1) / NS_PER_S;

	for (uint64_t i = 0; i < BAR_COLUMNS; i++)
		buffer_puts(&line, total > 0 && i < done * BAR_COLUMNS / total ? "█" : "░");
	if (total > 0)
		buffer_printf(&line, " %ju/%ju", (uintmax_t)done, (uintmax_t)total);
	if (left_ns > 0)
		buffer_printf(&line, ", %ju:%02ju left", seconds / 60, seconds % 60);
	buffer_printf(&line, "  %s", safe);
	cut_to(&line, terminal_columns() - 1);
	fprintf(stderr, ERASE_LINE "%s\r", line.data);
	*progress = (struct progress){ .drawn_ns = now_ns, .is_drawn = true };
}

void progress_erase(struct progress *progress)
{
	if (progress->is_drawn)
		fputs(ERASE_LINE, stderr);
	progress->is_drawn = false;
}
