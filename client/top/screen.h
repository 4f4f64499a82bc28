/* The board on a terminal, through ncurses. */
#pragma once

#include "client/top/board.h"
#include "common/base/error.h"

struct screen;

/* Takes over the terminal, until screen_free gives it back as it was. */
int screen_open(struct screen **ret_screen, struct error *err);
void screen_free(struct screen *screen);
DEFINE_AUTO(screen)

void screen_draw(struct screen *screen, const struct board *board);
/* Act on the keys and resizes that are waiting. False if the user has asked to leave. */
bool screen_take_keys(struct screen *screen, struct board *board);
