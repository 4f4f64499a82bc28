#include "client/view/html/html.h"

const struct format format_html = {
	.name = "html",
	.summary = "One self-contained page with plots",
	/* The page has the warnings too, but nobody may open it for a while. */
	.shows_warnings = false,
	.result = html_result,
};
