#include "record/loop/header.h"

#include <sys/param.h>
#include <sys/utsname.h>

#include "base/usage.h"
#include "record/events/tracepoint.h"
#include "record/stacks/samples.h"

static char *join_words(char *const *words)
{
	byte_vector line = { 0 };

	for (; *words; words++) {
		vector_append(&line, *words, strlen(*words));
		vector_add(&line, words[1] ? ' ' : '\0');
	}
	return line.items;
}

static void describe_host(struct host *host, const struct session *session,
			  const struct hierarchy *hierarchy)
{
	struct utsname system = { 0 };

	uname(&system);
	host->hostname = xstrdup(session->options->hostname ?: system.nodename);
	host->kernel = xstrdup(system.release);
	host->arch = xstrdup(system.machine);
	host->recorder = xstrdup("cgrec " VERSION);
	host->command = join_words(session->options->argv);
	host->cpus = session->online_cpus.len;
	host->per_process = session->pids.len;
	if (!hierarchy)
		return;
	host->boot_id = xstrdup(hierarchy->boot_id);
	host->hierarchy = hierarchy->number;
	host->root_id = hierarchy->root_id;
}

static void describe_events(struct file_description *description, const struct session *session,
			    const struct sampler *sampler)
{
	SCOPED(vector_release) event_list events = sampler_events(sampler);
	size_t leader = 0;

	for (size_t i = 0; i < events.len; i++) {
		struct event *event = events.items[i];
		struct written_event written = { .name = event->name,
						 .attr = event->attr,
						 .trace_system = event->trace_system,
						 .trace_format = event->trace_format };

		vector_for_each(source, &event->fds)
			vector_add(&written.ids, source->id);
		if (session->stacks && event->attr.sample_stack_user)
			sample_attr_as_written(&written.attr);
		/* The file has the samples that an add-on makes. */
		if (i >= sampler->sampled.len && i < sampler->sampled.len + sampler->added.len)
			written.attr.sample_type = MADE_SAMPLE_FIELDS;
		vector_add(&description->events, written);
		if (event->leader)
			description->events.items[leader].group_size = i - leader + 1;
		else
			leader = i;
		if (event->trace_format && !description->trace_header_page) {
			description->trace_header_page = tracefs_read("header_page");
			description->trace_header_event = tracefs_read("header_event");
		}
	}
}

void header_describe(struct file_description *description, const struct session *session,
		     const struct sampler *sampler, const struct hierarchy *hierarchy)
{
	const cpu_list *online = &session->online_cpus;

	description->argv = session->options->argv;
	description->highest_cpu =
		MAX(online->items[online->len - 1], sysconf(_SC_NPROCESSORS_CONF) - 1);
	description->zstd_level = session->options->zstd_level;
	describe_host(&description->host, session, hierarchy);
	describe_events(description, session, sampler);
}

void header_set_start(struct file_description *description, uint64_t start_ns)
{
	description->host.reference_clock_ns = start_ns;
	description->host.reference_unix_ns =
		clock_ns(CLOCK_REALTIME) - (clock_ns(CLOCK_MONOTONIC) - start_ns);
}

void header_release(struct file_description *description)
{
	host_release(&description->host);
	vector_for_each(event, &description->events)
		vector_release(&event->ids);
	vector_release(&description->events);
	free(description->trace_header_page);
	free(description->trace_header_event);
}
