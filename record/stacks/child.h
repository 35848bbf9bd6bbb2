/*
 * The processes that turn mapped files into tables of rules.
 *
 *	cgrec-unwind	only waits for requests, and forks for each
 *	cgrec-parse	opens one file, which takes cgrec's privileges and may hang. It then gives
 *			them up, parses the file, writes the reply to the request's pipe and exits
 *
 * So a file can harm no table but its own.
 */
#pragma once

#include <limits.h>
#include <sys/types.h>

#include "perfdata/sideband.h"

enum { MAX_NEIGHBOURS = 8, PARSE_HEAP_BYTES = 512 << 20, MAX_REASON = 256 };

/* One datagram, which carries the write end of a pipe. */
struct table_request {
	struct mmap_record mapping; /* without its path */
	uint64_t mapped_unix_ns;
	unsigned int seconds; /* that it may take */
	size_t nr_neighbours;
	pid_t neighbours[MAX_NEIGHBOURS];
	char path[PATH_MAX];
};

enum reply_kind {
	REPLY_TABLE, /* `size` bytes of it follow */
	REPLY_NOT_OPENED, /* another process may yet lead to the file */
	REPLY_REFUSED,
};

struct table_reply {
	uint32_t kind, size;
	char reason[MAX_REASON];
};

/* Forks cgrec-unwind. Returns its pid and our end of its socket, or -1. */
pid_t child_start(int *socket_fd);

/* Does not block. Returns the pipe's read end, or -1. */
int child_ask(int socket_fd, const struct table_request *request);
