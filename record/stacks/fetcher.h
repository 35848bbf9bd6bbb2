/* The loop's side of the child: it sends requests, reads replies and never waits for either. */
#pragma once

#include "base/diagnostics.h"
#include "record/stacks/child.h"
#include "unwind/table.h"

enum { MAX_FETCHES = 4 };

struct fetch {
	void *owner; /* NULL: this slot is free */
	int fd;
	uint64_t deadline_ns;
	struct table_reply reply;
	size_t received; /* of the reply and the table together */
	char *block;
};

struct fetcher {
	int epoll_fd; /* the loop's, which a reply wakes */
	struct diagnostics *diagnostics;
	pid_t pid; /* 0: no child runs */
	int socket_fd;
	VECTOR(pid_t) killed; /* one that hangs in a file system may take long to die */
	struct fetch fetches[MAX_FETCHES];
};

struct fetched {
	void *owner;
	struct rule_table *table; /* the caller's; or NULL, and then the rest says why */
	bool may_retry;
	char reason[MAX_REASON];
};

/* Starts the child, while the recorder is small and cheap to fork. */
void fetcher_init(struct fetcher *fetcher, int epoll_fd, struct diagnostics *diagnostics);
void fetcher_release(struct fetcher *fetcher);

bool fetcher_has_room(const struct fetcher *fetcher);
/* There is room. Each request gets one result. */
void fetcher_ask(struct fetcher *fetcher, const struct table_request *request, void *owner,
		 uint64_t now_ns);
/* False if no further request has ended. */
bool fetcher_next(struct fetcher *fetcher, uint64_t now_ns, struct fetched *result);
