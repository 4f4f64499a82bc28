/* Tie a resource to its scope, and hand it over explicitly with STEAL. */
#pragma once

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

/* AUTO(noun) struct noun *p = ...; calls noun_free(p) at the end of the scope. */
#define AUTO(noun) __attribute__((cleanup(noun##_auto_free)))
#define DEFINE_AUTO(noun)                                                                          \
	static inline void noun##_auto_free(struct noun **p)                                       \
	{                                                                                          \
		noun##_free(*p);                                                                   \
	}

/* SCOPED(noun) struct noun v = { 0 }; calls noun_clear(&v) at the end of the scope. */
#define SCOPED(noun) __attribute__((cleanup(noun##_clear)))

#define AUTO_FREE __attribute__((cleanup(cleanup_free)))
#define AUTO_CLOSE __attribute__((cleanup(close_fd)))
#define AUTO_FCLOSE __attribute__((cleanup(cleanup_fclose)))

#define STEAL(pointer)                                                                             \
	({                                                                                         \
		__typeof__(pointer) stolen_ = (pointer);                                           \
		(pointer) = NULL;                                                                  \
		stolen_;                                                                           \
	})

static inline int steal_fd(int *fd)
{
	int stolen = *fd;

	*fd = -1;
	return stolen;
}

/* Close *fd if it is open, and mark it closed. */
static inline void close_fd(int *fd)
{
	if (*fd >= 0)
		close(steal_fd(fd));
}

static inline void cleanup_free(void *pointer)
{
	free(*(void **)pointer);
}

/* For streams that are read. One that is written needs its fclose checked. */
static inline void cleanup_fclose(FILE **file)
{
	if (*file)
		fclose(*file);
}
