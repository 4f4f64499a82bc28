/* What each user has of the daemon at the moment, held against the limits. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

#include "daemon/policy/settings.h"

struct account;

/* Accounts last until accounts_forget, so that a user cannot reset a rate by reconnecting. */
struct account *account_of(uid_t uid);
void accounts_forget(void);
/* The one after it, in no useful order, or NULL. For NULL, the first. */
const struct account *account_next(const struct account *account);
/* Whether it holds nothing. */
bool account_is_idle(const struct account *account);
uid_t account_uid(const struct account *account);

/* A resource is named by its limit on each user, such as MAX_SESSIONS_PER_USER. */
int quota_take(struct account *account, enum setting resource, uint64_t amount, struct error *err);
void quota_release(struct account *account, enum setting resource, uint64_t amount);
/* Take or release, so that *held becomes `amount`. On failure it stays as it was. */
int quota_resize(struct account *account, enum setting resource, uint64_t *held, uint64_t amount,
		 struct error *err);
uint64_t quota_held(const struct account *account, enum setting resource);
/* Over all users. */
uint64_t quota_in_use(enum setting resource);

/* Count samples. If that is too many for this second, returns when it ends; otherwise 0. */
uint64_t quota_count_samples(struct account *account, uint64_t samples, uint64_t now_ns);

/*
 * Ticks go before calls, so they are rationed: one user's may take half of the loop's time, each
 * of two users' a third, and so on. Over that, ticks are skipped and their intervals merge.
 */
bool quota_may_tick(const struct account *account, uint64_t now_ns);
void quota_count_tick(struct account *account, uint64_t started_ns, uint64_t ended_ns);

/* Whether a line about this user may be logged now. If so, gives how many were held back before. */
bool quota_may_log(struct account *account, uint64_t now_ns, uint64_t *ret_held_back);
