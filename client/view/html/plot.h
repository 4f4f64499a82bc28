/*
 * The frames that data is drawn in. Positions are percentages of an SVG that has no viewBox, so a
 * plot takes any width while its text and dots keep their size.
 */
#pragma once

#include <stdio.h>

#include "client/view/html/axis.h"

/* Paths cannot take percentages. They go on a canvas of this many units each way, stretched. */
#define CANVAS 1000

/* How a value, or its lack, is drawn. The first three are the statuses of the same name. */
enum mark {
	MARK_COUNTED,
	MARK_SCALED,
	MARK_PARTIAL,
	MARK_UNKNOWN,
	MARK_PAUSED
};

static inline enum mark mark_of_status(enum status status)
{
	return status <= STATUS_PARTIAL ? (enum mark)status : MARK_UNKNOWN;
}

/* What a figure's key may have to explain: 1 << a mark, or these. */
#define KEY_UNKNOWN (1U << MARK_UNKNOWN)
#define KEY_RANGE (1U << 8)
#define KEY_STRUCK (1U << 9) /* unknown, in a heat map */

/* The colour and line of such a value. */
const char *class_of_mark(enum mark mark);
const char *class_of_status(enum status status);

/* `remark` follows the title, and says what the unit is. Both are escaped. */
void figure_begin(FILE *out, const char *title, const char *remark);
/* Ends with a key to the marks in `used`. */
void figure_end(FILE *out, unsigned used);

/* An area with a y axis. The caller labels x, with plot_x_axis or plot_x_label, before its end. */
void plot_begin(FILE *out, const struct axis *y);
void plot_x_axis(FILE *out, const struct axis *x);
/* `anchor` is start, middle or end. */
void plot_x_label(FILE *out, double place, const char *anchor, const char *text);
void plot_end(FILE *out, const char *x_title);
/* Places are from 0 to 1, rightwards and upwards. The title shows under the pointer. */
void plot_dot(FILE *out, double x, double y, const char *class, const char *title);
/* A small dot with its text above it. */
void plot_label(FILE *out, double x, double y, const char *text);
void plot_canvas_begin(FILE *out);
void plot_canvas_end(FILE *out);

static inline int canvas_x(const struct axis *x, double number)
{
	return (int)(axis_place(x, number) * CANVAS + 0.5);
}

static inline int canvas_y(const struct axis *y, double number)
{
	return CANVAS - canvas_x(y, number);
}

/* Lanes: named rows that share an x axis, each with its number in words. */
void lane_begin(FILE *out, const struct axis *x, const char *name);
/* The same with a second, smaller line under the name, unless that is NULL. */
void lane_begin_with(FILE *out, const struct axis *x, const char *name, const char *detail);
/* From 0 to the number. */
void lane_bar(FILE *out, const struct axis *x, double number, enum status status);
/* A dot for each number, the first highest. Dots that would hide one another are drawn once. */
void lane_dots(FILE *out, const struct axis *x, const double *numbers, size_t n, const char *class);
/* An upright stroke. */
void lane_stroke(FILE *out, const struct axis *x, double number, const char *class);
/* A level stroke. Nothing if the range is empty. */
void lane_whisker(FILE *out, const struct axis *x, struct extent range, const char *class);
void lane_point(FILE *out, const struct axis *x, double number, const char *class);
void lane_end(FILE *out, const char *class, const char *number);
/* After the last lane. */
void lanes_axis(FILE *out, const struct axis *x);
