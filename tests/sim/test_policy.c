/* Whose capabilities are believed, on a scripted /proc: a pid cannot be reused on demand. */
#include "daemon/policy/policy.h"
#include "tests/sim/script.h"

#define CLIENT 200
#define CLIENT_FILE(name) "200/task/200/" name
#define WAKE_ALARM (UINT64_C(1) << 35)
#define WHOLE_MAP "0 0 4294967295\n"
#define BORN 5000

/* What has become of a client that connected with WAKE_ALARM. */
struct client {
	const char *what;
	uint64_t believed;
	uint64_t lost_ambient, gained_ambient;
	unsigned other_euid, other_egid, born_later;
	const char *uid_map, *state;
};

static void write_client(const struct client *client)
{
	unsigned uid = script.user.uid, gid = script.user.gid;

	script_write("self/uid_map", WHOLE_MAP);
	script_write(CLIENT_FILE("uid_map"), "%s", client->uid_map ?: WHOLE_MAP);
	script_write(CLIENT_FILE("stat"),
		     "%d (a) b) S 1 1 1 0 -1 0 0 0 0 0 0 0 0 0 20 0 1 0 %u 0\n", CLIENT,
		     BORN + client->born_later);
	script_write(
		CLIENT_FILE("status"),
		"Name:\ta\nState:\t%s\nTgid:\t%d\nUid:\t%u\t%u\t%u\nGid:\t%u\t%u\t%u\nVmSize:\t1 kB\n"
		"Threads:\t1\nCapPrm:\t1ffffffffff\nCapAmb:\t%jx\n",
		client->state ?: "S", CLIENT, uid, uid + client->other_euid, uid, gid,
		gid + client->other_egid, gid,
		(uintmax_t)((WAKE_ALARM & ~client->lost_ambient) | client->gained_ambient));
}

static void test_capabilities_are_believed_only_of_the_process_that_connected(void **state)
{
	static const struct client clients[] = {
		{ "is unchanged", .believed = WAKE_ALARM },
		{ "has gained one since", WAKE_ALARM, .gained_ambient = 1 },
		{ "has executed a privileged program", .lost_ambient = WAKE_ALARM },
		{ "has another uid", .other_euid = 1 },
		{ "has another gid", .other_egid = 1 },
		{ "has entered a user namespace", .uid_map = "1000 1000 1\n" },
		{ "is in one that has no map yet", .uid_map = "" },
		{ "is a zombie", .state = "Z" },
		{ "has left its pid to another", .born_later = 1 },
	};
	struct peer peer = script.user;

	peer.pid = CLIENT;
	peer.capabilities = WAKE_ALARM;
	peer.start_time = BORN;
	assert_int_equal(policy_confirm(&peer).capabilities, 0);
	FOREACH(client, &clients[0], ARRAY_SIZE(clients)) {
		write_client(client);
		if (policy_confirm(&peer).capabilities != client->believed)
			fail_msg("wrong about a client that %s", client->what);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		PLAIN(test_capabilities_are_believed_only_of_the_process_that_connected),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
