#include "client/cli/help.h"

#include "client/cli/invocation.h"
#include "client/view/layout/format.h"
#include "common/base/cleanup.h"

#define HELP_COLUMN 28

static void print_lines(FILE *out, const char *first_prefix, const char *prefix, const char *name,
			const char *text)
{
	const char *lead = first_prefix;

	do {
		int length = (int)strcspn(text, "\n");

		fprintf(out, "%s%s%s%.*s\n", length || name[0] ? lead : "", name,
			name[0] && length ? " " : "", length, text);
		text += length + (text[length] == '\n');
		lead = prefix;
	} while (*text);
}

static void print_flag(FILE *out, const struct flag *flag)
{
	int used = flag->letter ? fprintf(out, "  -%c%s", flag->letter, flag->name ? ", " : "")
				: fprintf(out, "      ");

	if (flag->name)
		used += fprintf(out, "--%s", flag->name);
	if (flag->values)
		used += fprintf(out, "%s%s", flag_value_is_optional(flag) ? "" : " ", flag->values);
	if (used > HELP_COLUMN - 2) {
		fputc('\n', out);
		used = 0;
	}
	fprintf(out, "%*s%s\n", HELP_COLUMN - used, "", flag->help);
}

void help_print_verb(FILE *out, const struct verb *verb)
{
	AUTO_FREE struct offered_flag *flags = invocation_flags(verb);

	print_lines(out, "Usage: perfmonctl ", "       perfmonctl ", verb->name, verb->usage);
	fprintf(out, "\n%s.\n", verb->summary);
	if (verb->description)
		print_lines(out, "", "", "", verb->description);

	fputs("\nOptions:\n", out);
	for (const struct offered_flag *row = flags; row->flag.set; row++)
		if (row->flag.help)
			print_flag(out, &row->flag);
	print_flag(out, &(struct flag){ .letter = 'h', .name = "help", .help = "Print this help" });

	fputs("\nExamples:\n", out);
	print_lines(out, "  ", "  ", "", verb->examples);
}

void help_print_overview(FILE *out)
{
	fputs("Usage: perfmonctl [--socket PATH] [-H [USER@]HOST] VERB [OPTION]... [ARGUMENT]...\n"
	      "       perfmonctl --help | --version\n\n"
	      "Count cycles, instructions and CPI through perfmond, without being root.\n",
	      out);
	for (const struct verb_group *group = verb_groups; group->title; group++) {
		fprintf(out, "\n%s:\n", group->title);
		FOREACH(verb, group->verbs, ARRAY_SIZE(group->verbs))
			if (*verb)
				fprintf(out, "  %-11s%s\n", (*verb)->name, (*verb)->summary);
	}

	fputs("\nFormats, for -f:\n", out);
	FOREACH(format, format_table, format_table_size)
		fprintf(out, "  %-11s%s\n", (*format)->name, (*format)->summary);

	fputs("\nExamples:\n"
	      "  perfmonctl run -- gzip -k big.txt\n"
	      "  perfmonctl attach -p 1234 -I 500ms\n"
	      "  perfmonctl bench 'gzip -1 -c big.txt' 'gzip -9 -c big.txt'\n\n"
	      "See perfmonctl VERB --help, and perfmonctl(1).\n",
	      out);
}
