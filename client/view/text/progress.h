/* A bar on one line of stderr. Zeroed, it is not on the screen. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct progress {
	uint64_t drawn_ns;
	bool is_drawn;
};

/* A total or a time of 0 is unknown. Unless `at_once`, it draws ten times a second at most. */
void progress_draw(struct progress *progress, const char *text, uint64_t done, uint64_t total,
		   uint64_t left_ns, bool at_once);
void progress_erase(struct progress *progress);
