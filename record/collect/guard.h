/*
 * A container can put its files on a FUSE or NFS mount that hangs. So the collector says, in memory
 * that it shares with the recorder, whose file it is about to touch. If it stalls, the recorder
 * starts another, which leaves that folder alone for a while.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

struct suspect {
	uint64_t mounts; /* as from guard_mounts_of() */
	uint64_t folder; /* a hash of its path */
};

struct guard *guard_new(void);
void guard_free(struct guard *guard);

/* For the recorder: a number that grows while the collector lives, and what to do if it stops. */
uint64_t guard_pulse(const struct guard *guard);
void guard_blame(struct guard *guard);

/* The number of a process's mount namespace: 0 for ours, or `if_gone`. */
uint64_t guard_mounts_of(const struct guard *guard, pid_t pid, uint64_t if_gone);
struct suspect suspect_of(uint64_t mounts, const char *path);

/* False if the file must not be touched. Otherwise it is the suspect until the next call. */
bool guard_enter(struct guard *guard, struct suspect suspect);
/* A sign of life, with no suspect. */
void guard_leave(struct guard *guard);
