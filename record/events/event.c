#include "record/events/event.h"

#include <errno.h>
#include <sys/ioctl.h>
#include <sys/param.h>

#include "base/cursor.h"

enum { MAX_READING = 16 * 1024 }; /* the kernel's limit for a group */

struct event *event_new(const char *name)
{
	struct event *event = NEW(struct event);

	event->name = xstrdup(name);
	/* perf 6.1 refuses a file with a longer attr. */
	event->attr.size = PERF_ATTR_SIZE_VER7;
	event->attr.disabled = true;
	return event;
}

void event_free(struct event *event)
{
	if (!event)
		return;
	vector_for_each(opened, &event->fds)
		close(opened->fd);
	vector_release(&event->fds);
	vector_for_each(variant, &event->variants)
		vector_release(&variant->cpus);
	vector_release(&event->variants);
	vector_release(&event->pmu_cpus);
	vector_release(&event->lacking_cpus);
	free(event->name);
	free(event->trace_system);
	free(event->trace_format);
	free(event);
}

void events_release(event_list *events)
{
	/* Members first: closing a leader would turn them into events of their own. */
	while (events->len)
		event_free(events->items[--events->len]);
	vector_release(events);
}

const struct event_fd *event_fd_on(const struct event *event, struct scope scope, int cpu)
{
	/* From the end, where the scope that is being opened is. */
	for (size_t i = event->fds.len; i--;)
		if (event->fds.items[i].cpu == cpu && scope_equal(event->fds.items[i].scope, scope))
			return &event->fds.items[i];
	return NULL;
}

void event_close(struct event *event, struct scope scope)
{
	size_t kept = 0;

	vector_for_each(opened, &event->fds) {
		if (scope_equal(opened->scope, scope))
			close(opened->fd);
		else
			event->fds.items[kept++] = *opened;
	}
	event->fds.len = kept;
}

struct event event_part_on(const struct event *event, int cpu)
{
	struct event part = *event;

	memset(&part.fds, 0, sizeof(part.fds));
	vector_for_each(opened, &event->fds)
		if (opened->cpu == cpu)
			vector_add(&part.fds, *opened);
	return part;
}

int event_enable(const struct event *event, struct error *err)
{
	vector_for_each(opened, &event->fds)
		if (ioctl(opened->fd, PERF_EVENT_IOC_ENABLE, 0) < 0)
			return fail_errno(err, "cannot enable event '%s'", event->name);
	return 0;
}

void event_disable(const struct event *event)
{
	vector_for_each(opened, &event->fds)
		ioctl(opened->fd, PERF_EVENT_IOC_DISABLE, 0);
}

/*
 *	alone		value [enabled] [running] [id] [lost]
 *	as a group	count [enabled] [running] { value [id] [lost] }...
 */
struct event_totals event_read(const struct event *event, const struct event_fd *source)
{
	uint64_t words[MAX_READING / sizeof(uint64_t)], format = event->attr.read_format;
	ssize_t size = read(source->fd, words, sizeof(words));
	struct cursor reading = cursor_over(words, MAX(size, 0), false);
	struct event_totals totals = source->earlier;
	uint64_t value = cursor_u64(&reading, "the value, or the group's size");

	if (format & PERF_FORMAT_TOTAL_TIME_ENABLED)
		totals.enabled_ns += cursor_u64(&reading, "the time enabled");
	if (format & PERF_FORMAT_TOTAL_TIME_RUNNING)
		totals.running_ns += cursor_u64(&reading, "the time running");
	do {
		if (format & PERF_FORMAT_GROUP)
			value = cursor_u64(&reading, "the value");

		uint64_t id = format & PERF_FORMAT_ID ? cursor_u64(&reading, "the id") : source->id;
		uint64_t lost = format & PERF_FORMAT_LOST ? cursor_u64(&reading, "the losses") : 0;

		if (id == source->id) {
			totals.value += value;
			totals.lost += lost;
			break;
		}
	} while (cursor_left(&reading) && !cursor_failed(&reading));
	return totals;
}

void event_diagnose_lacking(const struct event *event, struct diagnostics *diagnostics,
			    const char *name, const char *affects)
{
	AUTO_FREE char *cpus = cpus_text(&event->lacking_cpus);

	diagnose(diagnostics, name, affects, event->lacking_cpus.len > 0,
		 "the cores of CPUs %s do not have the event %s, so their work is missing from it",
		 cpus, event->name);
}
