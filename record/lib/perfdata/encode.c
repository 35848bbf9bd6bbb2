#include "perfdata/encode.h"

#include <time.h>

#include "base/clock.h"
#include "base/memory.h"
#include "base/text.h"

static void put_string(byte_vector *body, const char *text)
{
	put_u32(body, ALIGN8(strlen(text) + 1));

	size_t start = body->len;

	put_text(body, text);
	put_padding(body, start);
}

static void put_command(byte_vector *body, char *const *argv)
{
	uint32_t argc = 0;

	while (argv[argc])
		argc++;
	put_u32(body, argc);
	while (*argv)
		put_string(body, *argv++);
}

static void put_events(byte_vector *body, const struct file_description *description)
{
	put_u32(body, description->events.len);
	put_u32(body, WRITTEN_ATTR_SIZE);
	vector_for_each(event, &description->events) {
		put_bytes(body, &event->attr, WRITTEN_ATTR_SIZE);
		put_u32(body, event->ids.len);
		put_string(body, event->name);
		put_bytes(body, event->ids.items, event->ids.len * sizeof(uint64_t));
	}
}

static bool put_groups(byte_vector *body, const struct file_description *description)
{
	uint32_t groups = 0;

	vector_for_each(event, &description->events)
		groups += event->group_size > 0;
	if (!groups)
		return false;
	put_u32(body, groups);
	vector_for_each(event, &description->events) {
		if (!event->group_size)
			continue;
		put_string(body, "{anon_group}");
		put_u32(body, event - description->events.items);
		put_u32(body, event->group_size);
	}
	return true;
}

static void put_trace_file(byte_vector *body, const char *text)
{
	put_u64(body, strlen(text));
	put_bytes(body, text, strlen(text));
}

static bool put_tracing_data(byte_vector *body, const struct file_description *description)
{
	uint32_t tracepoints = 0;

	vector_for_each(event, &description->events)
		tracepoints += event->trace_format != NULL;
	if (!tracepoints)
		return false;
	put_text(body, TRACING_DATA_MAGIC "0.6");
	vector_add(body, __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__);
	vector_add(body, sizeof(long));
	put_u32(body, getpagesize());
	put_text(body, "header_page");
	put_trace_file(body, description->trace_header_page ?: "");
	put_text(body, "header_event");
	put_trace_file(body, description->trace_header_event ?: "");
	put_u32(body, 0); /* ftrace's own formats */

	/* A system may be listed more than once, which spares sorting. */
	put_u32(body, tracepoints);
	vector_for_each(event, &description->events) {
		if (!event->trace_format)
			continue;
		put_text(body, event->trace_system);
		put_u32(body, 1);
		put_trace_file(body, event->trace_format);
	}
	put_u32(body, 0); /* kernel symbols */
	put_u32(body, 0); /* printk formats */
	put_u64(body, 0); /* command names */
	return true;
}

static bool put_compression(byte_vector *body, int level)
{
	if (!level)
		return false;
	put_u32(body, 0); /* version */
	put_u32(body, COMPRESSION_ZSTD);
	put_u32(body, level);
	put_u32(body, 0); /* the ratio, which a pipe cannot know in advance */
	put_u32(body, 2 * COMPRESSED_PIECE); /* perf's buffer for one record's output */
	return true;
}

bool feature_encode(byte_vector *body, enum feature feature,
		    const struct file_description *description)
{
	const struct host *host = &description->host;
	struct timespec resolution = { 0 };

	switch (feature) {
	case FEATURE_TRACING_DATA:
		return put_tracing_data(body, description);
	case FEATURE_HOSTNAME:
		put_string(body, host->hostname);
		return true;
	case FEATURE_OSRELEASE:
		put_string(body, host->kernel);
		return true;
	case FEATURE_VERSION:
		put_string(body, host->recorder);
		return true;
	case FEATURE_ARCH:
		put_string(body, host->arch);
		return true;
	case FEATURE_NRCPUS:
		put_u32(body, description->highest_cpu + 1);
		put_u32(body, host->cpus);
		return true;
	case FEATURE_CMDLINE:
		put_command(body, description->argv);
		return true;
	case FEATURE_EVENT_DESC:
		put_events(body, description);
		return true;
	case FEATURE_GROUP_DESC:
		return put_groups(body, description);
	case FEATURE_CLOCKID:
		clock_getres(CLOCK_MONOTONIC, &resolution);
		put_u64(body, timespec_ns(resolution));
		return true;
	case FEATURE_COMPRESSED:
		return put_compression(body, description->zstd_level);
	case FEATURE_CLOCK_DATA:
		put_u32(body, 1); /* version */
		put_u32(body, CLOCK_MONOTONIC);
		put_u64(body, host->reference_unix_ns);
		put_u64(body, host->reference_clock_ns);
		return true;
	default:
		return false;
	}
}
