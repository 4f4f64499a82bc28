/* The store on a file system that other machines share, which this program stands in for. */
#include "tests/unit/test.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/statfs.h>

#include "common/base/alloc.h"
#include "common/base/file.h"
#include "daemon/store/store.h"

static bool is_on_nfs;

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name) */
int fstatfs(int fd, struct statfs *status)
{
	*status = (struct statfs){ .f_type = is_on_nfs ? NFS_SUPER_MAGIC : EXT4_SUPER_MAGIC };
	return 0;
}

/* Save one more result, and say whether SQLite shared memory to do so. */
static bool save_uses_shared_memory(const char *folder, size_t n_expected)
{
	struct store *store = store_new(folder);
	SCOPED(entries) struct entries entries = { 0 };
	SCOPED(store_write)
	struct store_write write = { .id = id_new(),
				     .result = result_new(ORIGIN_CLIENT),
				     .drops_pieces = true,
				     .result_limit = UINT64_MAX,
				     .owner_limit = UINT64_MAX,
				     .machine_limit = UINT64_MAX };
	AUTO_FREE char *index = xasprintf("%s/results.db-shm", folder);
	const struct store_query all = { .tags = &(struct dict){ 0 }, .limit = 10 };
	struct error err;

	assert_int_equal(store_write(store, &write, &err), 0);
	assert_int_equal(store_list(store, &all, &entries, &err), 0);
	assert_int_equal(entries.n, n_expected);

	bool uses = access(index, F_OK) == 0;
	store_free(store);
	return uses;
}

static void test_the_journal_suits_the_file_system(void **state)
{
	char folder[] = "/tmp/perfmon-test.XXXXXX";
	SCOPED(strv) struct strv names = { 0 };

	assert_non_null(mkdtemp(folder));
	for (size_t n = 1; n <= 4; n++) {
		is_on_nfs = n == 2 || n == 3;
		assert_int_equal(save_uses_shared_memory(folder, n), !is_on_nfs);
	}

	AUTO_CLOSE int fd = open(folder, O_DIRECTORY | O_CLOEXEC);
	file_list_at(fd, ".", &names);
	FOREACH(name, names.items, names.n)
		unlinkat(fd, *name, 0);
	assert_int_equal(rmdir(folder), 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_the_journal_suits_the_file_system),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
