#include "daemon/store/folder.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/stat.h>
#include <sys/statfs.h>

#include "common/base/alloc.h"
#include "common/base/cleanup.h"
#include "common/base/clock.h"
#include "common/base/file.h"

/* Enough for SQLite's shared index, and for its log of one step of a deletion. */
#define RESERVE_BYTES ((off_t)256 * 1024)

int folder_open(struct folder *folder, struct error *err)
{
	if (folder->probe_fd >= 0)
		return 0;

	AUTO_FREE char *lock = xasprintf("%s/results.lock", folder->path);
	int r = file_make_directories(folder->path, S_IRWXU);

	folder->claim_fd = open(lock, O_RDWR | O_CREAT | O_CLOEXEC, S_IRUSR | S_IWUSR);
	if (folder->claim_fd >= 0)
		folder->probe_fd = open(lock, O_RDWR | O_CLOEXEC);
	if (folder->probe_fd >= 0)
		return 0;
	error_fill(err, ERROR_STORAGE_FAILED, "", "cannot use the state directory %s: %s",
		   folder->path, strerror(r < 0 ? -r : errno));
	folder_close(folder);
	return error_advise(err, -EIO,
			    "the daemon must be able to write there without any capability");
}

void folder_close(struct folder *folder)
{
	close_fd(&folder->claim_fd);
	close_fd(&folder->probe_fd);
	folder->has_reserve = false;
}

bool folder_is_on_network(const struct folder *folder)
{
	static const uint32_t types[] = {
		NFS_SUPER_MAGIC, V9FS_MAGIC,        AFS_SUPER_MAGIC,
		AFS_FS_MAGIC,    OCFS2_SUPER_MAGIC, 0xff534d42, /* CIFS */
		0xfe534d42,                                     /* SMB 2 */
		0x65735546,                                     /* FUSE, as for sshfs */
		0x00c36400,                                     /* Ceph */
		0x01161970,                                     /* GFS2 */
		0x0bd00bd0,                                     /* Lustre */
		0x47504653,                                     /* GPFS */
		0x19830326,                                     /* BeeGFS */
	};
	struct statfs status;

	if (fstatfs(folder->claim_fd, &status) < 0)
		return true;
	FOREACH(type, types, ARRAY_SIZE(types))
		if ((uint32_t)status.f_type == *type)
			return true;
	return false;
}

static struct file_identity identify(const struct folder *folder, const char *name)
{
	AUTO_FREE char *path = xasprintf("%s/%s", folder->path, name);
	struct stat status;

	if (stat(path, &status) < 0)
		return (struct file_identity){ 0 };
	return (struct file_identity){ status.st_dev, status.st_ino };
}

static bool has_changed(const struct folder *folder, const char *name, struct file_identity was)
{
	struct file_identity is = was.inode ? identify(folder, name) : was;

	return is.device != was.device || is.inode != was.inode;
}

void folder_remember_files(struct folder *folder)
{
	folder->database = identify(folder, FOLDER_DATABASE);
	folder->log = identify(folder, FOLDER_DATABASE "-wal");
}

bool folder_lost_database(const struct folder *folder)
{
	return has_changed(folder, FOLDER_DATABASE, folder->database);
}

bool folder_lost_log(const struct folder *folder)
{
	return has_changed(folder, FOLDER_DATABASE "-wal", folder->log);
}

/* A claim is a lock on one byte of the lock file, at a place that the id gives. */
static struct flock lock_for(const char *id, short type)
{
	uint64_t place = 0;

	for (; *id; id++)
		place = place * 131 + (unsigned char)*id;
	return (struct flock){ .l_type = type, .l_start = (off_t)(place << 2 >> 2), .l_len = 1 };
}

void folder_claim(const struct folder *folder, const char *id, bool is_claimed)
{
	struct flock lock = lock_for(id, is_claimed ? F_RDLCK : F_UNLCK);

	fcntl(folder->claim_fd, F_OFD_SETLK, &lock);
}

bool folder_is_claimed(const struct folder *folder, const char *id)
{
	struct flock lock = lock_for(id, F_WRLCK);

	return fcntl(folder->probe_fd, F_OFD_GETLK, &lock) < 0 || lock.l_type != F_UNLCK;
}

/* The reserve is the lock file's own length. */
void folder_keep_reserve(struct folder *folder)
{
	struct statfs disk;

	if (!folder->has_reserve && fstatfs(folder->claim_fd, &disk) == 0 &&
	    (off_t)disk.f_bavail * disk.f_bsize >= 2 * RESERVE_BYTES)
		folder->has_reserve = lseek(folder->claim_fd, 0, SEEK_END) >= RESERVE_BYTES ||
				      posix_fallocate(folder->claim_fd, 0, RESERVE_BYTES) == 0;
}

void folder_spend_reserve(struct folder *folder)
{
	if (ftruncate(folder->claim_fd, 0) == 0)
		folder->has_reserve = false;
}

char *folder_set_aside(const struct folder *folder)
{
	static const char *const endings[] = { "-wal", "-shm", "-journal", "" };
	AUTO_FREE char *now = clock_format(clock_realtime_ns());
	AUTO_FREE char *aside = xasprintf("%s/corrupt-%.10s-XXXXXX", folder->path, now);

	if (!mkdtemp(aside))
		return NULL;
	FOREACH(ending, endings, ARRAY_SIZE(endings)) {
		AUTO_FREE char *from = xasprintf("%s/" FOLDER_DATABASE "%s", folder->path, *ending);
		AUTO_FREE char *to = xasprintf("%s/" FOLDER_DATABASE "%s", aside, *ending);

		if (rename(from, to) < 0 && errno != ENOENT)
			return NULL;
	}
	return STEAL(aside);
}
