#include "record/collect/guard.h"

#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <xxhash.h>

#include "base/clock.h"
#include "base/memory.h"
#include "procfs/process.h"

#define BAN_NS (600 * NSEC_PER_SEC)

enum { MAX_BANS = 32 };

struct guard {
	uint64_t own_mounts;
	atomic_uint_fast64_t pulse;
	struct suspect current;
	struct ban {
		struct suspect suspect;
		uint64_t end_ns;
	} bans[MAX_BANS];
	size_t nr_bans; /* so far; the oldest are overwritten */
};

static uint64_t namespace_of(pid_t tid)
{
	char link[32];
	struct stat status;

	snprintf(link, sizeof(link), "/proc/%d/ns/mnt", tid);
	return stat(link, &status) < 0 ? 0 : status.st_ino;
}

struct guard *guard_new(void)
{
	struct guard *guard = mmap(NULL, sizeof(*guard), PROT_READ | PROT_WRITE,
				   MAP_SHARED | MAP_ANONYMOUS, -1, 0);

	if (guard == MAP_FAILED)
		out_of_memory();
	guard->own_mounts = namespace_of(getpid());
	return guard;
}

void guard_free(struct guard *guard)
{
	munmap(guard, sizeof(*guard));
}

uint64_t guard_pulse(const struct guard *guard)
{
	return guard->pulse;
}

void guard_blame(struct guard *guard)
{
	struct suspect suspect = EXCHANGE(guard->current, (struct suspect){ 0 });

	if (suspect.folder)
		guard->bans[guard->nr_bans++ % MAX_BANS] =
			(struct ban){ suspect, clock_ns(CLOCK_MONOTONIC) + BAN_NS };
}

uint64_t guard_mounts_of(const struct guard *guard, pid_t pid, uint64_t if_gone)
{
	uint64_t mounts = namespace_of(pid) ?: namespace_of(procfs_live_thread(pid));

	if (!mounts)
		return if_gone;
	return mounts == guard->own_mounts ? 0 : mounts;
}

struct suspect suspect_of(uint64_t mounts, const char *path)
{
	return (struct suspect){ mounts, XXH3_64bits(path, basename(path) - path) | 1 };
}

/* A container that has stalled us twice is left alone altogether. */
static bool is_banned(const struct guard *guard, struct suspect suspect)
{
	unsigned int nr_stalls = 0;

	for (size_t i = 0; i < guard->nr_bans && i < MAX_BANS; i++) {
		const struct ban *ban = &guard->bans[i];

		if (ban->suspect.mounts != suspect.mounts ||
		    ban->end_ns < clock_ns(CLOCK_MONOTONIC))
			continue;
		if (ban->suspect.folder == suspect.folder || (suspect.mounts && ++nr_stalls > 1))
			return true;
	}
	return false;
}

bool guard_enter(struct guard *guard, struct suspect suspect)
{
	guard_leave(guard);
	if (is_banned(guard, suspect))
		return false;
	guard->current = suspect;
	return true;
}

void guard_leave(struct guard *guard)
{
	guard->current = (struct suspect){ 0 };
	guard->pulse++;
}
