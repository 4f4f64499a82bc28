#include "daemon/opener/privilege.h"

#include <errno.h>
#include <sys/capability.h>
#include <sys/prctl.h>

#define CAPABILITY_BITS 64

uint64_t privilege_held(void)
{
	cap_t state = cap_get_proc();
	uint64_t held = 0;

	for (cap_value_t number = 0; state && number < CAPABILITY_BITS; number++) {
		cap_flag_value_t value;

		if (cap_get_flag(state, number, CAP_PERMITTED, &value) == 0 && value == CAP_SET)
			held |= CAPABILITY(number);
	}
	cap_free(state);
	return held;
}

/* The inheritable set becomes empty, and with it the ambient one. */
static int set_capabilities(uint64_t permitted, uint64_t effective)
{
	cap_t state = cap_init();
	if (!state)
		return -errno;

	for (cap_value_t number = 0; number < CAPABILITY_BITS; number++) {
		if (permitted & CAPABILITY(number))
			cap_set_flag(state, CAP_PERMITTED, 1, &number, CAP_SET);
		if (effective & CAPABILITY(number))
			cap_set_flag(state, CAP_EFFECTIVE, 1, &number, CAP_SET);
	}
	int r = cap_set_proc(state) < 0 ? -errno : 0;
	cap_free(state);
	return r;
}

int privilege_use(uint64_t capabilities)
{
	return set_capabilities(privilege_held(), capabilities);
}

int privilege_keep(uint64_t capabilities)
{
	uint64_t held = privilege_held();

	if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) < 0)
		return -errno;
	/* Only a process that holds CAP_SETPCAP can shrink its bounding set. */
	if ((held & CAPABILITY(CAP_SETPCAP)) && privilege_use(held) == 0)
		for (cap_value_t number = 0; number < cap_max_bits(); number++)
			if (!(capabilities & CAPABILITY(number)) && cap_drop_bound(number) < 0)
				return -errno;
	return set_capabilities(capabilities, capabilities);
}
