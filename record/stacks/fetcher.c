#include "record/stacks/fetcher.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <sys/epoll.h>
#include <sys/wait.h>

#include "base/clock.h"

static void start_child(struct fetcher *fetcher)
{
	pid_t pid = child_start(&fetcher->socket_fd);

	fetcher->pid = pid > 0 ? pid : 0;
}

/* The parsers die with it, which ends all requests. */
static void kill_child(struct fetcher *fetcher)
{
	if (!fetcher->pid)
		return;
	kill(fetcher->pid, SIGKILL);
	close(fetcher->socket_fd);
	vector_add(&fetcher->killed, EXCHANGE(fetcher->pid, 0));
}

static void replace_child(struct fetcher *fetcher, const char *failure)
{
	diagnose(
		fetcher->diagnostics, "unwinder_restarted", AFFECTS_NOTHING, 1,
		"the process that reads unwind tables %s and was started again; no sample was lost",
		failure);
	kill_child(fetcher);
}

static void reap(struct fetcher *fetcher)
{
	while (fetcher->killed.len &&
	       waitpid(fetcher->killed.items[fetcher->killed.len - 1], NULL, WNOHANG) != 0)
		fetcher->killed.len--;
}

void fetcher_init(struct fetcher *fetcher, int epoll_fd, struct diagnostics *diagnostics)
{
	*fetcher = (struct fetcher){ .epoll_fd = epoll_fd, .diagnostics = diagnostics };
	start_child(fetcher);
}

static void end_fetch(struct fetcher *fetcher, struct fetch *fetch)
{
	if (fetch->fd >= 0) {
		epoll_ctl(fetcher->epoll_fd, EPOLL_CTL_DEL, fetch->fd, NULL);
		close(fetch->fd);
	}
	free(fetch->block);
	*fetch = (struct fetch){ 0 };
}

void fetcher_release(struct fetcher *fetcher)
{
	pid_t pid = fetcher->pid;

	for (size_t i = 0; i < MAX_FETCHES; i++)
		if (fetcher->fetches[i].owner)
			end_fetch(fetcher, &fetcher->fetches[i]);
	kill_child(fetcher);
	/* It touches no file itself, so it dies at once. */
	vector_for_each(killed, &fetcher->killed)
		waitpid(*killed, NULL, *killed == pid ? 0 : WNOHANG);
	vector_release(&fetcher->killed);
}

static struct fetch *free_slot(const struct fetcher *fetcher)
{
	for (size_t i = 0; i < MAX_FETCHES; i++)
		if (!fetcher->fetches[i].owner)
			return (struct fetch *)&fetcher->fetches[i];
	return NULL;
}

bool fetcher_has_room(const struct fetcher *fetcher)
{
	return free_slot(fetcher);
}

void fetcher_ask(struct fetcher *fetcher, const struct table_request *request, void *owner,
		 uint64_t now_ns)
{
	struct fetch *fetch = free_slot(fetcher);

	/* The child never writes to the socket, so anything to report there is its end. */
	if (fetcher->pid && poll(&(struct pollfd){ fetcher->socket_fd, POLLIN, 0 }, 1, 0) > 0)
		replace_child(fetcher, "died");
	if (!fetcher->pid)
		start_child(fetcher);
	*fetch = (struct fetch){ .owner = owner,
				 .fd = fetcher->pid ? child_ask(fetcher->socket_fd, request) : -1,
				 .deadline_ns = now_ns + request->seconds * NSEC_PER_SEC };
	if (fetch->fd >= 0)
		epoll_ctl(fetcher->epoll_fd, EPOLL_CTL_ADD, fetch->fd,
			  &(struct epoll_event){ .events = EPOLLIN });
}

enum progress { UNDER_WAY, COMPLETE, BROKEN };

static enum progress receive(struct fetch *fetch)
{
	for (;;) {
		char *room = (char *)&fetch->reply + fetch->received;
		size_t left = sizeof(fetch->reply) - fetch->received;

		if (fetch->received >= sizeof(fetch->reply)) {
			size_t done = fetch->received - sizeof(fetch->reply);

			if (fetch->reply.size > MAX_TABLE_SIZE)
				return BROKEN;
			if (done == fetch->reply.size)
				return COMPLETE;
			if (!fetch->block)
				fetch->block = xreallocarray(NULL, fetch->reply.size, 1);
			room = fetch->block + done;
			left = fetch->reply.size - done;
		}

		ssize_t got = read(fetch->fd, room, left);

		if (got <= 0)
			return got < 0 && errno == EAGAIN ? UNDER_WAY : BROKEN;
		fetch->received += got;
	}
}

static void describe(struct fetch *fetch, enum progress progress, struct fetched *result)
{
	*result = (struct fetched){ .owner = fetch->owner, .may_retry = true };
	if (progress == UNDER_WAY) {
		snprintf(result->reason, MAX_REASON, "reading it took too long");
	} else if (progress == BROKEN) {
		snprintf(result->reason, MAX_REASON, "the process that reads it did not answer");
	} else if (fetch->reply.kind == REPLY_TABLE) {
		result->table = rules_adopt(TAKE(fetch->block), fetch->reply.size);
		snprintf(result->reason, MAX_REASON, "its table arrived damaged");
	} else {
		result->may_retry = fetch->reply.kind == REPLY_NOT_OPENED;
		memcpy(result->reason, fetch->reply.reason, MAX_REASON - 1);
	}
}

bool fetcher_next(struct fetcher *fetcher, uint64_t now_ns, struct fetched *result)
{
	reap(fetcher);
	for (struct fetch *fetch = fetcher->fetches; fetch < fetcher->fetches + MAX_FETCHES;
	     fetch++) {
		enum progress progress = fetch->owner ? receive(fetch) : UNDER_WAY;

		if (!fetch->owner || (progress == UNDER_WAY && now_ns < fetch->deadline_ns))
			continue;
		if (progress == UNDER_WAY && fetcher->pid)
			replace_child(fetcher, "did not answer in time");
		describe(fetch, progress, result);
		end_fetch(fetcher, fetch);
		return true;
	}
	return false;
}
