/* The bodies of the header features that a load has use for. */
#include <inttypes.h>
#include <time.h>

#include "base/text.h"
#include "perfdata/metadata.h"

/* A counted string, padded with NULs. NULL if it is empty. */
static char *parse_string(struct cursor *body)
{
	uint32_t size = cursor_u32(body, "a string's size");
	const char *text = cursor_bytes(body, size, "a string");

	return text && size && *text ? xstrndup(text, size) : NULL;
}

static void take_string(char **slot, struct cursor *body)
{
	if (!*slot)
		*slot = parse_string(body);
}

static void take_tracing_data(struct metadata *metadata, struct cursor *body)
{
	if (metadata->sink.tracing_data)
		metadata->sink.tracing_data(metadata->sink.context, body->next, cursor_left(body));
}

static bool next_build_id(struct cursor *body, bool has_pid, uint16_t *misc,
			  struct build_id_record *entry)
{
	if (!cursor_left(body))
		return false;
	cursor_u32(body, "an entry's type");
	*misc = cursor_u16(body, "an entry's flags");

	uint64_t size = cursor_u16(body, "an entry's size");
	struct cursor bytes =
		cursor_narrow(body, size - sizeof(struct perf_event_header), "an entry");

	*entry = build_id_record_parse(*misc, &bytes, has_pid);
	if (cursor_failed(&bytes))
		cursor_fail(body, bytes.wanted, bytes.failed);
	return !cursor_failed(body);
}

/* The oldest entries have no pid. Only the kernel's name, which then starts too early, shows it. */
static bool build_ids_have_pids(struct cursor body)
{
	struct build_id_record entry;
	uint16_t misc;

	while (next_build_id(&body, true, &misc, &entry))
		if (text_equal(entry.path, &KERNEL_MAP_NAME[sizeof(uint32_t)]))
			return false;
	return true;
}

static void take_build_ids(struct metadata *metadata, struct cursor *body)
{
	bool has_pid = build_ids_have_pids(*body);
	struct build_id_record entry;
	uint16_t misc;

	while (metadata->sink.build_id && next_build_id(body, has_pid, &misc, &entry))
		metadata->sink.build_id(metadata->sink.context, misc, &entry);
}

static void take_hostname(struct metadata *metadata, struct cursor *body)
{
	take_string(&metadata->host.hostname, body);
}

static void take_kernel(struct metadata *metadata, struct cursor *body)
{
	take_string(&metadata->host.kernel, body);
}

static void take_arch(struct metadata *metadata, struct cursor *body)
{
	take_string(&metadata->host.arch, body);
}

static void take_version(struct metadata *metadata, struct cursor *body)
{
	AUTO_FREE char *version = parse_string(body);

	if (version && !metadata->host.recorder)
		metadata->host.recorder = xasprintf("perf %s", version);
}

static void take_cpus(struct metadata *metadata, struct cursor *body)
{
	cursor_u32(body, "the number of CPUs present");
	metadata->host.cpus = cursor_u32(body, "the number of CPUs online");
}

static void take_command(struct metadata *metadata, struct cursor *body)
{
	SCOPED(vector_release) byte_vector line = { 0 };
	struct cursor whole = *body;
	uint32_t left = cursor_u32(body, "the number of words");

	/* hiperf writes one string, whose size stands where the number of words should. */
	if (left == cursor_left(body)) {
		take_string(&metadata->host.command, &whole);
		return;
	}
	for (; left && !cursor_failed(body); left--) {
		AUTO_FREE char *word = parse_string(body);

		vector_append(&line, word ?: "", word ? strlen(word) : 0);
		vector_add(&line, left > 1 ? ' ' : '\0');
	}
	if (!cursor_failed(body) && line.len > 1 && !metadata->host.command)
		metadata->host.command = TAKE(line.items);
}

static void take_event_names(struct metadata *metadata, struct cursor *body)
{
	uint32_t count = cursor_u32(body, "the number of events");
	uint32_t attr_size = cursor_u32(body, "the size of an attr");

	for (uint32_t index = 0; index < count; index++) {
		cursor_bytes(body, attr_size, "an attr");

		uint64_t nr_ids = cursor_u32(body, "the number of ids");
		AUTO_FREE char *name = parse_string(body);
		struct cursor ids = cursor_narrow(body, nr_ids * sizeof(uint64_t), "ids");
		uint64_t id = cursor_u64(&ids, "the first id");

		if (cursor_failed(body))
			return;
		/* Not all events have ids, so position is surer where both lists are whole. */
		if (count == metadata->events.len && name)
			free(EXCHANGE(metadata->events.items[index]->name, xstrdup(name)));
		else if (id)
			metadata_name_event(metadata, id, name);
	}
}

static void take_stat(struct metadata *metadata, struct cursor *body)
{
	(void)body;
	metadata->is_stat = true;
}

static void take_directory_format(struct metadata *metadata, struct cursor *body)
{
	metadata->is_directory_head = cursor_u64(body, "the directory's version");
}

static void take_clock_data(struct metadata *metadata, struct cursor *body)
{
	uint32_t version = cursor_u32(body, "the version");
	uint32_t clock = cursor_u32(body, "the clock's id");
	uint64_t unix_ns = cursor_u64(body, "the wall clock");
	uint64_t clock_ns = cursor_u64(body, "the clock");

	if (version != 1 || cursor_failed(body) || metadata->host.by_cgrec)
		return;
	metadata->host.reference_unix_ns = unix_ns;
	metadata->host.reference_clock_ns = clock_ns;
	metadata->host.has_monotonic_times = clock == CLOCK_MONOTONIC;
}

/*
 * One line an event, in the order of the attrs: name,type,config. The config of a PMU that the
 * kernel numbers as it likes also holds options, which the line lacks.
 */
static void take_simpleperf_names(struct metadata *metadata, const char *text)
{
	AUTO_FREE char *copy = xstrdup(text);
	char *lines = copy;

	for (size_t i = 0; lines && i < metadata->events.len; i++) {
		struct recorded_event *event = metadata->events.items[i];
		char *line = strsep(&lines, "\n");
		const char *name = strsep(&line, ",");
		uint64_t type, config;

		if (text_to_u64(strsep(&line, ",") ?: "", &type) &&
		    text_to_u64(line ?: "", &config) && type == event->attr.type &&
		    (config == event->attr.config || type >= PERF_TYPE_MAX) && *name &&
		    !event->name)
			event->name = xstrdup(name);
	}
}

static void take_simpleperf_info(struct metadata *metadata, struct cursor *body)
{
	const char *names = "";

	while (cursor_left(body)) {
		const char *key = cursor_string(body, "a key");
		const char *value = cursor_string(body, "a value");

		if (text_equal(key, "event_type_info"))
			names = value;
		if (text_equal(key, "simpleperf_version") && !metadata->host.recorder)
			metadata->host.recorder = xasprintf("simpleperf %s", value);
	}
	take_simpleperf_names(metadata, names);
}

static void (*const takers[])(struct metadata *metadata, struct cursor *body) = {
	[FEATURE_TRACING_DATA] = take_tracing_data,
	[FEATURE_BUILD_ID] = take_build_ids,
	[FEATURE_HOSTNAME] = take_hostname,
	[FEATURE_OSRELEASE] = take_kernel,
	[FEATURE_VERSION] = take_version,
	[FEATURE_ARCH] = take_arch,
	[FEATURE_NRCPUS] = take_cpus,
	[FEATURE_CMDLINE] = take_command,
	[FEATURE_EVENT_DESC] = take_event_names,
	[FEATURE_STAT] = take_stat,
	[FEATURE_DIR_FORMAT] = take_directory_format,
	[FEATURE_CLOCK_DATA] = take_clock_data,
	[FEATURE_SIMPLEPERF_META_INFO] = take_simpleperf_info,
};

bool feature_is_used(uint64_t feature)
{
	return feature < ARRAY_SIZE(takers) && takers[feature];
}

void feature_take(struct metadata *metadata, uint64_t feature, uint64_t offset, struct cursor body)
{
	struct error cause;

	if (!feature_is_used(feature)) {
		diagnose(metadata->diagnostics, "unknown_features", AFFECTS_NOTHING,
			 feature > FEATURE_LAST_KNOWN,
			 "header feature %" PRIu64 " is unknown and was skipped", feature);
		return;
	}
	takers[feature](metadata, &body);
	if (cursor_check(&body, &cause))
		diagnose(metadata->diagnostics, "damaged_features", AFFECTS_ALL, 1,
			 "at offset 0x%" PRIx64 ", in header feature %" PRIu64
			 ": %s; the rest of it was skipped, so names may be missing",
			 offset, feature, cause.message);
}
