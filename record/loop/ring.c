#include "record/loop/ring.h"

#include <errno.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <time.h>

#include "perfdata/format.h"
#include "record/events/open.h"
#include "record/events/parse.h"

static int open_carrier(struct ring *ring, const struct event_fd *writer, struct error *err)
{
	/*
	 * The first event on a task makes the kernel wait for an RCU grace period, so the carrier
	 * is on ours only if the writers are on tasks, and we may be allowed no better.
	 */
	struct scope scope =
		writer->scope.kind == SCOPE_TASK ? (struct scope){ SCOPE_TASK, 0 } : WHOLE_SYSTEM;
	int cpu = writer->cpu;

	ring->carrier = event_parse("dummy:u", err);
	if (!ring->carrier)
		return -1;

	struct perf_event_attr *attr = &ring->carrier->attr;

	attr->use_clockid = true;
	attr->clockid = CLOCK_MONOTONIC;
	attr->watermark = true;
	attr->wakeup_watermark = ring->size / 4;
	return event_open(ring->carrier, scope, &(cpu_list){ &cpu, 1, 1 }, err);
}

static int open_ring(struct ring *ring, const struct event_fd *writer, int epoll_fd,
		     struct error *err)
{
	if (open_carrier(ring, writer, err) < 0)
		return -1;

	int fd = ring->carrier->fds.items[0].fd;
	char *pages =
		mmap(NULL, getpagesize() + ring->size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);

	if (pages == MAP_FAILED) {
		int code = errno;

		fail(err, "cannot map a ring buffer of %zu KiB for each CPU: %m; lower -m%s",
		     ring->size / 1024,
		     code == EPERM ? ", raise 'ulimit -l' or kernel.perf_event_mlock_kb, or run "
				     "with CAP_IPC_LOCK" :
				     "");
		err->code = code;
		return -1;
	}
	ring->control = (void *)pages;
	ring->data = pages + getpagesize();
	if (epoll_ctl(epoll_fd, EPOLL_CTL_ADD, fd, &(struct epoll_event){ .events = EPOLLIN }) < 0)
		return fail_errno(err, "cannot watch a ring");
	return 0;
}

int rings_attach(struct rings *rings, const struct event *event, int epoll_fd, struct error *err)
{
	vector_for_each(writer, &event->fds) {
		while (rings->by_cpu.len <= (size_t)writer->cpu)
			vector_add(&rings->by_cpu, (struct ring){ .size = rings->size });

		struct ring *ring = &rings->by_cpu.items[writer->cpu];

		if (!ring->data && open_ring(ring, writer, epoll_fd, err) < 0) {
			rings->was_refused = err->code == EPERM || err->code == ENOMEM;
			return -1;
		}
	}
	vector_for_each(writer, &event->fds) {
		const struct event *carrier = rings->by_cpu.items[writer->cpu].carrier;

		if (ioctl(writer->fd, PERF_EVENT_IOC_SET_OUTPUT, carrier->fds.items[0].fd) < 0)
			return fail_errno(err, "cannot connect event '%s' to a ring buffer",
					  event->name);
	}
	return 0;
}

void rings_release(struct rings *rings)
{
	vector_for_each(ring, &rings->by_cpu) {
		if (ring->data)
			munmap(ring->control, getpagesize() + ring->size);
		event_free(ring->carrier);
		free(ring->joined);
	}
	vector_release(&rings->by_cpu);
	rings->was_refused = false;
}

const struct perf_event_header *ring_join_wrapped(struct ring *ring)
{
	size_t offset = ring->tail & (ring->size - 1), before_end = ring->size - offset;
	const struct perf_event_header *record = (const void *)(ring->data + offset);

	if (!ring->joined)
		ring->joined = xcalloc(1, MAX_RECORD_SIZE);
	memcpy(ring->joined, record, before_end);
	memcpy((char *)ring->joined + before_end, ring->data, record->size - before_end);
	return ring->joined;
}

bool ring_end(struct ring *ring)
{
	if (!ring->data)
		return false;

	uint64_t old_tail = ring->control->data_tail;

	__atomic_store_n(&ring->control->data_tail, ring->tail, __ATOMIC_RELEASE);

	uint64_t used = __atomic_load_n(&ring->control->data_head, __ATOMIC_RELAXED) - old_tail;

	if (used)
		ring->was_crowded = used > ring->size / 2;
	return ring->was_crowded;
}
