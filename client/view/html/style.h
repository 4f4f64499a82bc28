/* The style sheet of every page. */
#pragma once

extern const char html_style_sheet[];
