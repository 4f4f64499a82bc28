/* Outside text stays text, whatever it is printed into. Control characters become \xNN in all. */
#pragma once

#include <stdio.h>

void escape_terminal(FILE *out, const char *text);
/* One field, quoted if need be. What a spreadsheet would take for a formula gets a leading '. */
void escape_csv(FILE *out, const char *text);
/* For running text and table cells. */
void escape_markdown(FILE *out, const char *text);
/* For element content and quoted attributes, in SVG too. */
void escape_html(FILE *out, const char *text);
/* The columns that text takes on a terminal. It must have no control characters. */
size_t escape_width(const char *text);
