/* What every page carries within it. */
#pragma once

extern const char html_style_sheet[], html_script[], html_script_hash[];
