#include <getopt.h>
#include <pwd.h>

#include "common/base/alloc.h"
#include "common/base/cleanup.h"
#include "common/base/log.h"
#include "common/base/unix.h"
#include "daemon/lifecycle.h"
#include "daemon/policy/config.h"

#define DEFAULT_CONFIG SYSCONFDIR "/perfmond.conf"
#define DEFAULT_STATE_DIRECTORY LOCALSTATEDIR "/lib/perfmond"
#define EXIT_USAGE 2

static const char help[] =
	"Usage: perfmond [--socket PATH] [--state-dir DIR] [--config FILE]\n\n"
	"Hold performance counter sessions for unprivileged clients. Stays in the foreground.\n\n"
	"Options:\n"
	"      --socket PATH    Listen here, unless systemd passes a socket (" DEFAULT_SOCKET ")\n"
	"      --state-dir DIR  Store results here (" DEFAULT_STATE_DIRECTORY ")\n"
	"      --config FILE    Read settings from here (" DEFAULT_CONFIG ")\n"
	"      --check-config   Check that file, and exit\n"
	"      --private        Serve one client of the same user; perfmonctl uses this\n"
	"  -h, --help           Print this help\n"
	"  -V, --version        Print the version\n\n"
	"Examples:\n"
	"  sudo systemctl enable --now perfmond.socket\n"
	"  sudo perfmond --socket /tmp/perfmond.sock --state-dir /tmp/perfmond\n"
	"  perfmond --check-config\n\n"
	"See perfmond(8) and perfmond.conf(5).\n";

static char *default_state_directory(bool is_private)
{
	const char *given = getenv(is_private ? "XDG_STATE_HOME" : "STATE_DIRECTORY");
	const char *home = getenv("HOME");

	if (!is_private)
		return xstrdup(given && given[0] ? given : DEFAULT_STATE_DIRECTORY);
	if (given && given[0] == '/')
		return xasprintf("%s/perfmond", given);
	if (!home || !home[0]) {
		const struct passwd *user = getpwuid(geteuid());

		home = user ? user->pw_dir : "/nonexistent";
	}
	return xasprintf("%s/.local/state/perfmond", home);
}

static int print(const char *text)
{
	return fputs(text, stdout) < 0 || fflush(stdout) != 0 ? EXIT_FAILURE : EXIT_SUCCESS;
}

static int run(struct daemon_options options, bool only_check)
{
	AUTO_FREE char *fallback = default_state_directory(options.is_private);
	struct settings checked;
	struct error err = { 0 };

	options.state_directory = options.state_directory ?: fallback;
	int r = only_check ? config_load(options.config, options.config_required, &checked, &err)
			   : lifecycle_run(&options, &err);
	if (r < 0)
		error_report(&err);
	return r < 0 ? EXIT_FAILURE : EXIT_SUCCESS;
}

int main(int argc, char **argv)
{
	static const struct option flags[] = {
		{ "socket", required_argument, NULL, 's' },
		{ "state-dir", required_argument, NULL, 'd' },
		{ "config", required_argument, NULL, 'c' },
		{ "check-config", no_argument, NULL, 'k' },
		{ "private", no_argument, NULL, 'p' },
		{ "help", no_argument, NULL, 'h' },
		{ "version", no_argument, NULL, 'V' },
		{ 0 },
	};
	struct daemon_options options = { .socket = DEFAULT_SOCKET, .config = DEFAULT_CONFIG };
	bool only_check = false;

	for (int flag; (flag = getopt_long(argc, argv, "hV", flags, NULL)) >= 0;) {
		switch (flag) {
		case 's':
			options.socket = optarg;
			break;
		case 'd':
			options.state_directory = optarg;
			break;
		case 'c':
			options.config = optarg;
			options.config_required = true;
			break;
		case 'k':
			only_check = true;
			break;
		case 'p':
			options.is_private = true;
			break;
		case 'h':
			return print(help);
		case 'V':
			return print("perfmond " PACKAGE_VERSION "\n");
		default:
			log_error("see perfmond --help");
			return EXIT_USAGE;
		}
	}
	if (optind < argc) {
		log_error("unexpected argument \"%s\"; see perfmond --help", argv[optind]);
		return EXIT_USAGE;
	}
	return run(options, only_check);
}
