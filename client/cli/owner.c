#include "client/cli/owner.h"

#include <pwd.h>

#include "common/base/parse.h"

int owner_parse(const struct invocation *call, const char *text, uint32_t *ret_uid,
		struct error *err)
{
	uint64_t uid;

	if (parse_u64(text, &uid) < 0 || uid >= UINT32_MAX) {
		if (call->shared.address.host)
			return usage_error(call, err, "--user: with -H, give the uid on that host");

		const struct passwd *account = getpwnam(text);
		if (!account)
			return usage_error(call, err, "--user: there is no user \"%s\"", text);
		uid = account->pw_uid;
	}
	if (!call->shared.address.host && geteuid() != 0 && uid != geteuid()) {
		error_fill(err, ERROR_LOCAL, "", "only root may name another user");
		return error_advise(err, -EACCES, "leave out --user");
	}
	*ret_uid = (uint32_t)uid;
	return 0;
}

bool owner_is_other(const struct invocation *call, uint32_t uid)
{
	return call->shared.address.host || uid != geteuid();
}
