/* The state directory, and what it holds beside the database. Several daemons may share one. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

#include "common/base/error.h"

#define FOLDER_DATABASE "results.db"

struct folder {
	char *path;
	/* Two opens of results.lock, since a lock is invisible through the one that holds it. */
	int claim_fd, probe_fd;
	bool has_reserve;
	struct file_identity {
		dev_t device;
		ino_t inode;
	} database, log; /* as of folder_remember_files; zero for a file that was absent */
};

/* Make the directory if need be. Set `path`, and both descriptors to -1, before the first call. */
int folder_open(struct folder *folder, struct error *err);
void folder_close(struct folder *folder);
/* Whether other machines may have it mounted, so that memory mapped from it is not shared. */
bool folder_is_on_network(const struct folder *folder);

/* An open file can be written to long after it was deleted, and nothing fails. These two tell. */
void folder_remember_files(struct folder *folder);
bool folder_lost_database(const struct folder *folder);
bool folder_lost_log(const struct folder *folder);

/* A daemon claims each result that it has not finished. The kernel ends the claims when it dies. */
void folder_claim(const struct folder *folder, const char *id, bool is_claimed);
bool folder_is_claimed(const struct folder *folder, const char *id);

/* Deleting needs room on the disk too, so some is held back, if the disk can spare it. */
void folder_keep_reserve(struct folder *folder);
void folder_spend_reserve(struct folder *folder);

/* Move the database as it is into a new folder, and give that path, or NULL with errno set. */
char *folder_set_aside(const struct folder *folder);
