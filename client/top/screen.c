#include "client/top/screen.h"

#include <curses.h>
#include <langinfo.h>
#include <locale.h>
#include <math.h>

#include "client/view/layout/escape.h"
#include "client/view/layout/units.h"
#include "common/base/alloc.h"
#include "common/base/text.h"

#define HEAD_LINES 3 /* the title, the totals and the column titles */
#define MOST_NOTE_LINES 5
#define USER_WIDTH 9
#define NAME_WIDTH 16
#define WIDEST_NAME 32
#define SHARE_WIDTH 8
#define CONTROL(letter) ((letter)&0x1f)

enum {
	PAIR_DOUBTFUL = 1
};

struct screen {
	SCREEN *terminal;
	bool unicode;
	attr_t doubtful;
	int first;                  /* the index of the top line */
	int page;                   /* how many lines fit */
	int user_width, name_width; /* 0 if the lines have none */
};

static const struct heading {
	const char *title;
	int width; /* with the column for a mark */
	int key;
} headings[] = {
	[COLUMN_ID] = { NULL, 8, 'p' },
	[COLUMN_NAME] = { "NAME", 0, 'n' },
	[COLUMN_CPU] = { "CPU%", 8, 'c' },
	[COLUMN_CPI] = { "CPI", 7, 'i' },
	[COLUMN_FAULTS] = { "FAULTS/s", 10, 'f' },
	[COLUMN_SWITCHES] = { "SWITCHES/s", 12, 's' },
};

static const char *const share_titles[SHARES] = { "RETIRE%", "BADSPC%", "FRONT%", "BACK%" };

int screen_open(struct screen **ret_screen, struct error *err)
{
	const char *no_color = getenv("NO_COLOR");

	setlocale(LC_CTYPE, "");
	SCREEN *terminal = newterm(NULL, stdout, stdin);
	if (!terminal || !tigetstr("cup")) {
		if (terminal) {
			endwin();
			delscreen(terminal);
		}
		error_fill(err, ERROR_LOCAL, "", "cannot draw on a terminal of type \"%s\"",
			   getenv("TERM") ?: "");
		return error_advise(err, -ENOTTY,
				    "set TERM to xterm, or use perfmonctl attach -I 1s");
	}

	struct screen *screen = NEW(struct screen);
	screen->terminal = terminal;
	screen->unicode = streq(nl_langinfo(CODESET), "UTF-8");
	if (has_colors() && !(no_color && no_color[0]) && start_color() == OK &&
	    use_default_colors() == OK && init_pair(PAIR_DOUBTFUL, COLOR_YELLOW, -1) == OK)
		screen->doubtful = COLOR_PAIR(PAIR_DOUBTFUL);
	cbreak();
	noecho();
	curs_set(0);
	keypad(stdscr, true);
	nodelay(stdscr, true);
	*ret_screen = screen;
	return 0;
}

void screen_free(struct screen *screen)
{
	if (!screen)
		return;
	endwin();
	delscreen(screen->terminal);
	free(screen);
}

/* A place on one line. What passes the right edge is cut, where ncurses would wrap it. */
struct pen {
	const struct screen *screen;
	int y, x;
};

/* Write outside text in at most `width` columns, and return how many it took. */
static int put_within(struct pen *pen, attr_t style, const char *text, int width)
{
	AUTO_FREE char *safe = text_escape(text);
	int start = pen->x, end = MIN(COLS, start + width);

	attrset(style);
	for (const char *c = safe; *c;) {
		uint32_t code = 0;
		size_t length = utf8_decode(c, strnlen(c, 4), &code) ?: 1;
		char glyph[5] = "?";

		if (code < 0x80 || pen->screen->unicode)
			text_copy(glyph, length + 1, c);
		int columns = (int)escape_width(glyph);
		if (pen->x + columns > end)
			break;
		/* One that takes no column would join the cell before it, which is not the text's.
		 */
		if (columns > 0 || pen->x > start)
			mvaddstr(pen->y, pen->x, glyph);
		pen->x += columns;
		c += length;
	}
	return pen->x - start;
}

static void put(struct pen *pen, attr_t style, const char *text)
{
	put_within(pen, style, text, COLS);
}

static void put_left(struct pen *pen, attr_t style, const char *text, int width)
{
	int end = pen->x + width;

	put_within(pen, style, text, width - 1);
	while (pen->x < MIN(end, COLS))
		put(pen, style, " ");
}

/* A figure that does not fit is left out whole: its first digits would be another number. */
static void put_right(struct pen *pen, attr_t style, const char *text, char mark, int width)
{
	AUTO_FREE char *cell = xasprintf("%*s%c", width - 1, text, mark);

	if (pen->x + (int)strlen(cell) <= COLS)
		put(pen, style, cell);
	else
		pen->x = COLS;
}

static struct label figure_text(const struct figure *figure, enum column column)
{
	struct label label = { "-" };

	if (!figure_is_known(figure))
		return label;
	if (column == COLUMN_CPU)
		snprintf(label.text, sizeof(label.text), "%.1f", 100 * figure->number);
	else if (column == COLUMN_CPI)
		snprintf(label.text, sizeof(label.text), figure->number < 100 ? "%.2f" : "%.0f",
			 figure->number);
	else if (figure->number > 0 && figure->number < 1)
		TEXT_COPY(label.text, "<1");
	else
		label = units_brief(round(figure->number), "");
	return label;
}

static char figure_mark(const struct figure *figure)
{
	return figure->status == STATUS_SCALED ? '~' : figure->status == STATUS_PARTIAL ? '*' : ' ';
}

/* A full bar is one CPU, or the line's own peak if that is more. */
static void put_sparkline(struct pen *pen, const float *history)
{
	static const char *const blocks[] = { "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█" };
	static const char *const plain[] = { "_", ".", ":", "-", "=", "+", "*", "#" };
	const int top = ARRAY_SIZE(blocks) - 1;
	int oldest = HISTORY - MAX(0, MIN(HISTORY, COLS - pen->x));
	float peak = 1;

	while (oldest < HISTORY && isnan(history[oldest]))
		oldest++;
	for (int i = oldest; i < HISTORY; i++)
		peak = fmaxf(peak, history[i]);
	pen->x = MAX(pen->x, MIN(COLS, pen->x + HISTORY) - (HISTORY - oldest));
	for (int i = oldest; i < HISTORY; i++) {
		int level = isnan(history[i]) ? -1 : (int)lroundf((float)top * history[i] / peak);

		put(pen, level > 0 ? A_NORMAL : A_DIM,
		    level < 0 ? " " : (pen->screen->unicode ? blocks : plain)[level]);
	}
}

static void put_figure(struct pen *pen, const struct figure *figure, enum column as, int width)
{
	char mark = figure_mark(figure);

	put_right(pen,
		  mark != ' '               ? pen->screen->doubtful
		  : figure_is_known(figure) ? 0
					    : A_DIM,
		  figure_text(figure, as).text, mark, width);
}

static enum column end_of_columns(const struct board *board)
{
	return board->shows_topdown ? COLUMN_FAULTS : N_COLUMNS;
}

static void draw_line(const struct screen *screen, const struct board *board, int y,
		      const struct line *line)
{
	struct pen pen = { screen, y, 0 };
	AUTO_FREE char *id = xasprintf("%d", line->id);
	attr_t style = line->excuse ? A_DIM : A_NORMAL;

	put_right(&pen, style, id, line->with_children ? '+' : ' ', headings[COLUMN_ID].width);
	put(&pen, style, " ");
	put_left(&pen, style, line->user ?: "", screen->user_width);
	put_left(&pen, style, line->name, screen->name_width);
	if (line->excuse) {
		put(&pen, style, " not counted: ");
		put(&pen, style, line->excuse);
		return;
	}
	for (enum column column = COLUMN_CPU; column < end_of_columns(board); column++)
		put_figure(&pen, &line->figures[column], column, headings[column].width);
	FOREACH(share, line->shares, board->shows_topdown ? SHARES : 0)
		put_figure(&pen, share, COLUMN_CPU, SHARE_WIDTH);
	put(&pen, style, " ");
	put_sparkline(&pen, line->history);
}

static char sort_mark(const struct board *board, enum column column)
{
	if (board->sort != column)
		return ' ';
	return (column >= COLUMN_CPU) != board->reversed ? 'v' : '^';
}

static void draw_headings(const struct screen *screen, const struct board *board)
{
	struct pen pen = { screen, HEAD_LINES - 1, 0 };
	AUTO_FREE char *name = xasprintf("NAME%c", sort_mark(board, COLUMN_NAME));

	mvhline(pen.y, 0, ' ' | A_REVERSE, COLS);
	for (enum column column = 0; column < end_of_columns(board); column++) {
		attr_t style = A_REVERSE | (board->sort == column ? A_BOLD : 0);

		if (column == COLUMN_NAME) {
			put(&pen, A_REVERSE, " ");
			put_left(&pen, A_REVERSE, "USER", screen->user_width);
			put_left(&pen, style, name, screen->name_width);
		} else {
			put_right(&pen, style, headings[column].title ?: board->id_title,
				  sort_mark(board, column), headings[column].width);
		}
	}
	FOREACH(title, share_titles, board->shows_topdown ? SHARES : 0)
		put_right(&pen, A_REVERSE, *title, ' ', SHARE_WIDTH);
	put(&pen, A_REVERSE, " CPU HISTORY");
}

/* Whole or not at all, as with any figure. */
static void put_phrase(struct pen *pen, attr_t style, const char *text)
{
	put_right(pen, style, text, ' ', 1);
}

static void draw_totals(const struct screen *screen, const struct board *board)
{
	static const char *const units[] = {
		[COLUMN_CPU] = "% CPU",
		[COLUMN_FAULTS] = " faults/s",
		[COLUMN_SWITCHES] = " switches/s",
	};
	struct pen pen = { screen, 1, 0 };
	size_t excused = 0;

	FOREACH(line, board->lines, board->n)
		excused += line->excuse != NULL;
	AUTO_FREE char *count =
		excused ? xasprintf("%s: %zu (%zu not counted) ", board->noun, board->n, excused)
			: xasprintf("%s: %zu ", board->noun, board->n);
	put_phrase(&pen, excused ? screen->doubtful : A_NORMAL, count);
	for (enum column column = COLUMN_CPU; column < N_COLUMNS; column++) {
		struct figure total = board_total(board, column);
		char mark[2] = { figure_mark(&total) };

		if (!units[column] || !figure_is_known(&total))
			continue;
		AUTO_FREE char *text = xasprintf("%s%s%s ", figure_text(&total, column).text,
						 units[column], mark[0] == ' ' ? "" : mark);
		put_phrase(&pen, A_NORMAL, text);
	}
}

static void gather_notes(const struct board *board, struct strv *notes)
{
	SCOPED(strv) struct strv marks = { 0 };

	if (board->ended)
		strv_add(notes, "the target has ended; these are its last figures");
	FOREACH(line, board->lines, board->n) {
		if (line->with_children)
			strv_add_once(&marks, "+ may include new or brief children");
		if (line->excuse)
			strv_add_once(&marks, "* partial");
		FOREACH(share, line->shares, SHARES)
			if (figure_mark(share) != ' ')
				strv_add_once(&marks, "%c %s", figure_mark(share),
					      status_names[share->status]);
		FOREACH(figure, line->figures, N_COLUMNS)
			if (figure_mark(figure) != ' ')
				strv_add_once(&marks, "%c %s", figure_mark(figure),
					      status_names[figure->status]);
	}
	strv_sort(&marks);
	AUTO_FREE char *legend = strv_join(&marks, "   ");
	if (marks.n > 0)
		strv_add(notes, legend);
	strv_extend(notes, &board->notes);
}

/* Returns the number of lines taken, the keys' included. */
static int draw_foot(const struct screen *screen, const struct board *board)
{
	SCOPED(strv) struct strv notes = { 0 };

	gather_notes(board, &notes);
	int shown = MIN((int)notes.n, MIN(MOST_NOTE_LINES, (LINES - HEAD_LINES) / 3));
	for (int i = 0; i < shown; i++)
		put(&(struct pen){ screen, LINES - 1 - shown + i, 0 }, screen->doubtful,
		    notes.items[i]);
	if (LINES <= HEAD_LINES + 1)
		return 0;
	put(&(struct pen){ screen, LINES - 1, 0 }, A_DIM,
	    "q quit   left/right sort   r reverse   up/down scroll");
	return MAX(shown, 0) + 1;
}

static void choose_widths(struct screen *screen, const struct board *board)
{
	screen->user_width = screen->name_width = 0;
	FOREACH(line, board->lines, board->n) {
		AUTO_FREE char *name = text_escape(line->name);
		int widest = COLS >= 100 ? WIDEST_NAME : NAME_WIDTH;
		int width = MAX(NAME_WIDTH, MIN((int)escape_width(name) + 1, widest));

		screen->user_width = line->user && COLS >= 72 ? USER_WIDTH : 0;
		screen->name_width = MAX(screen->name_width, name[0] ? width : 0);
	}
}

void screen_draw(struct screen *screen, const struct board *board)
{
	erase();
	choose_widths(screen, board);
	put(&(struct pen){ screen, 0, 0 }, A_BOLD, board->title);
	draw_totals(screen, board);
	draw_headings(screen, board);

	screen->page = MAX(0, LINES - HEAD_LINES - draw_foot(screen, board));
	screen->first = MAX(0, MIN(screen->first, (int)board->n - screen->page));
	for (int i = 0; i < screen->page && screen->first + i < (int)board->n; i++)
		draw_line(screen, board, HEAD_LINES + i, &board->lines[screen->first + i]);
	refresh();
}

static void sort_by(struct board *board, enum column column)
{
	board->sort = column;
	board->reversed = false;
}

static void step_sort(const struct screen *screen, struct board *board, int step)
{
	do
		sort_by(board, (board->sort + N_COLUMNS + step) % N_COLUMNS);
	while (board->sort == COLUMN_NAME && screen->name_width == 0);
}

static void take_key(struct screen *screen, struct board *board, int key)
{
	for (enum column column = 0; column < N_COLUMNS; column++)
		if (key == headings[column].key)
			sort_by(board, column);
	if (key == KEY_LEFT || key == '<' || key == KEY_RIGHT || key == '>')
		step_sort(screen, board, key == KEY_LEFT || key == '<' ? -1 : 1);
	else if (key == 'r')
		board->reversed = !board->reversed;
	else if (key == KEY_UP || key == KEY_DOWN)
		screen->first += key == KEY_UP ? -1 : 1;
	else if (key == KEY_PPAGE || key == KEY_NPAGE)
		screen->first += key == KEY_PPAGE ? -screen->page : screen->page;
	else if (key == KEY_HOME || key == KEY_END)
		screen->first = key == KEY_HOME ? 0 : (int)board->n;
	else if (key == CONTROL('l'))
		clearok(stdscr, true);
}

bool screen_take_keys(struct screen *screen, struct board *board)
{
	for (int key; (key = getch()) != ERR;) {
		if (key == 'q' || key == 'Q')
			return false;
		take_key(screen, board, key);
	}
	board_sort(board);
	return true;
}
