/*
 * Reads the memory of another process, which is untrusted and changes while we read. A read may
 * block, so only the reader thread does it. Nothing here writes to a process or stops it.
 *
 * As with a cursor, a failed read yields zeros and is remembered, so a parser follows several
 * pointers and checks once.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

struct remote {
	int fd; /* its offsets are addresses */
	bool failed;
	bool is_gone; /* the process has ended; what the cache has is the last that is known */
	uint64_t wanted_ns; /* cached bytes that were read before this time are read again */
	struct remote_line *lines;
};

/*
 * The descriptor stays with this address space, so neither an exec nor a reused pid misleads it.
 * On failure, fd is -1 and errno is set.
 */
struct remote remote_open(pid_t pid);
void remote_close(struct remote *remote);

bool remote_read(struct remote *remote, uint64_t address, void *bytes, size_t size);

/* A little-endian number of at most 8 bytes. */
uint64_t remote_number(struct remote *remote, uint64_t address, size_t size);

static inline uint64_t remote_u64(struct remote *remote, uint64_t address)
{
	return remote_number(remote, address, sizeof(uint64_t));
}

static inline int32_t remote_s32(struct remote *remote, uint64_t address)
{
	return remote_number(remote, address, sizeof(int32_t));
}

/* Passes the cache by. A failure leaves the bytes as they were, and is not remembered. */
bool remote_read_now(struct remote *remote, uint64_t address, void *bytes, size_t size);

/* Asks the kernel, whatever the cache has. */
bool remote_has_ended(struct remote *remote);

/* A C string, cut to fit. Returns `text`. */
char *remote_text(struct remote *remote, uint64_t address, char *text, size_t size);

/* True if all reads since the last call have succeeded. */
static inline bool remote_check(struct remote *remote)
{
	bool failed = remote->failed;

	remote->failed = false;
	return !failed;
}
