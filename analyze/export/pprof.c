/*
 * pprof's profile.proto, gzipped. Each event is a pair of sample types, so that pprof never adds
 * two of them up. Ids are indexes into `struct stacks` plus one, and each part is written when a
 * sample first needs it, since the fields of a message may come in any order.
 */
#include <zlib.h>

#include "analyze/export/format.h"
#include "analyze/export/protobuf.h"
#include "analyze/query/profile.h"
#include "base/text.h"

/* Field numbers, message by message. */
enum { PROFILE_SAMPLE_TYPE = 1, PROFILE_SAMPLE, PROFILE_MAPPING, PROFILE_LOCATION };
enum { PROFILE_FUNCTION = 5, PROFILE_STRING, PROFILE_TIME_NS = 9, PROFILE_DURATION_NS };
enum { PROFILE_PERIOD_TYPE = 11, PROFILE_PERIOD, PROFILE_COMMENT, PROFILE_DEFAULT_SAMPLE_TYPE };
enum { SAMPLE_LOCATIONS = 1, SAMPLE_VALUES, SAMPLE_LABEL };
enum { MAPPING_ID = 1, MAPPING_LIMIT = 3, MAPPING_FILE = 5, MAPPING_BUILD_ID, MAPPING_IS_NAMED };
enum { LOCATION_ID = 1, LOCATION_MAPPING, LOCATION_ADDRESS, LOCATION_LINE };
enum { LINE_FUNCTION = 1, LINE_NUMBER };
enum { FUNCTION_ID = 1, FUNCTION_NAME, FUNCTION_FILE = 4 };

#define CHUNK_SIZE (256 * 1024)

struct pprof {
	const struct profile *profile;
	const struct stacks *stacks;
	gzFile gzip;
	byte_vector out; /* fields of the Profile that are not yet compressed */
	struct map strings, functions; /* to their index, or id */
	bool *is_located; /* by frame */
	uint64_t *limits; /* by binary: above its highest address in use, or 0 */
	byte_vector *labels; /* by origin: its samples' label fields */
	byte_vector sample, list;
};

static void pprof_release(struct pprof *pprof)
{
	if (pprof->gzip)
		gzclose(pprof->gzip);
	for (size_t i = 0; i < pprof->profile->origins.len; i++)
		vector_release(&pprof->labels[i]);
	free(pprof->labels);
	free(pprof->limits);
	free(pprof->is_located);
	map_clear(&pprof->strings);
	map_clear(&pprof->functions);
	vector_release(&pprof->out);
	vector_release(&pprof->sample);
	vector_release(&pprof->list);
}

/* Strings must be UTF-8, and pprof prints them as they are. NULL is the empty one. */
static uint64_t string_index(struct pprof *pprof, const char *text)
{
	size_t size = text ? strlen(text) : 0;
	bool added;
	uint64_t *index = map_get(&pprof->strings, text ? text : "", size, &added);

	if (added) {
		AUTO_FREE char *printable = text_printable(text, size);

		*index = pprof->strings.len - 1;
		protobuf_bytes(&pprof->out, PROFILE_STRING, printable, strlen(printable));
	}
	return *index;
}

/* ValueType and Label have the same shape: two strings, in fields 1 and 2. */
static void put_pair(struct pprof *pprof, byte_vector *message, unsigned int field,
		     const char *first, const char *second)
{
	SCOPED(vector_release) byte_vector pair = { 0 };

	protobuf_number(&pair, 1, string_index(pprof, first));
	protobuf_number(&pair, 2, string_index(pprof, second));
	protobuf_nest(message, field, &pair);
}

static const char *unit_of(const struct sample_event *event)
{
	return text_equal(event->unit, "ns") ? "nanoseconds" : "count";
}

/* pprof has one period. It is the main event's, and the mean where that varies. */
static void put_period(struct pprof *pprof)
{
	const struct profile *profile = pprof->profile;
	const struct sample_event *event = profile->reader.events.items;
	struct weight total = { 0 };

	vector_for_each(tally, &profile->tallies)
		if (profile->origins.items[tally->origin].event == 0)
			weight_add(&total, tally->weight);
	if (!total.samples)
		return;
	put_pair(pprof, &pprof->out, PROFILE_PERIOD_TYPE, event->name, unit_of(event));
	protobuf_number(&pprof->out, PROFILE_PERIOD, total.period / total.samples);
}

static void put_sample_types(struct pprof *pprof)
{
	const struct profile *profile = pprof->profile;

	vector_for_each(event, &profile->reader.events) {
		AUTO_FREE char *samples = event == profile->reader.events.items ?
						  xstrdup("samples") :
						  xasprintf("%s_samples", event->name);

		put_pair(pprof, &pprof->out, PROFILE_SAMPLE_TYPE, samples, "count");
		put_pair(pprof, &pprof->out, PROFILE_SAMPLE_TYPE, event->name, unit_of(event));
	}
	if (profile->reader.events.len)
		protobuf_number(&pprof->out, PROFILE_DEFAULT_SAMPLE_TYPE,
				string_index(pprof, profile->reader.events.items[0].name));
	else /* pprof opens no profile without a type */
		put_pair(pprof, &pprof->out, PROFILE_SAMPLE_TYPE, "samples", "count");
}

static void encode_labels(struct pprof *pprof, const struct origin *origin, byte_vector *fields)
{
	const struct sample_owner *owner = origin->owner;
	const char *label = owner->has_cgroup ? owner->label : NULL;
	const char *labels[][2] = {
		{ "cgroup", owner->path ?: label },
		{ "cgroup_label", label },
		{ "systemd_unit", owner->systemd_unit },
		{ "container", owner->container },
		{ "container_id", owner->container_id },
		{ "pod", owner->pod },
		{ "namespace", owner->namespace },
		{ "host", owner->host },
		{ "comm", origin->comm },
		{ "idle", owner->is_idle ? "true" : NULL },
	};

	for (size_t i = 0; i < ARRAY_SIZE(labels); i++)
		if (labels[i][1])
			put_pair(pprof, fields, SAMPLE_LABEL, labels[i][0], labels[i][1]);
}

static uint64_t function_id(struct pprof *pprof, const struct stored_frame *frame)
{
	const char *key[] = { frame->symbol->label, frame->file };
	bool added;
	uint64_t *id = map_get(&pprof->functions, key, sizeof(key), &added);

	if (added) {
		SCOPED(vector_release) byte_vector function = { 0 };

		*id = pprof->functions.len;
		protobuf_number(&function, FUNCTION_ID, *id);
		protobuf_number(&function, FUNCTION_NAME,
				string_index(pprof, frame->symbol->label));
		protobuf_number(&function, FUNCTION_FILE, string_index(pprof, frame->file));
		protobuf_nest(&pprof->out, PROFILE_FUNCTION, &function);
	}
	return *id;
}

/* One address: the frames from `first` to `last`, of which all but the last were inlined. */
static uint64_t location_id(struct pprof *pprof, const struct stored_stack *stack, size_t first,
			    size_t last)
{
	const struct stacks *stacks = pprof->stacks;
	size_t index = stacks_frame(stacks, stack, first) - stacks->frames.items;

	if (EXCHANGE(pprof->is_located[index], true))
		return index + 1;

	const struct stored_frame *place = stacks_frame(stacks, stack, last);
	SCOPED(vector_release) byte_vector location = { 0 };
	SCOPED(vector_release) byte_vector line = { 0 };

	protobuf_number(&location, LOCATION_ID, index + 1);
	protobuf_number(&location, LOCATION_ADDRESS, place->offset);
	if (place->symbol->binary) {
		size_t binary = place->symbol->binary - stacks->binaries.items;

		protobuf_number(&location, LOCATION_MAPPING, binary + 1);
		if (pprof->limits[binary] <= place->offset)
			pprof->limits[binary] = place->offset + (place->offset < UINT64_MAX);
	}
	for (size_t depth = first; depth <= last; depth++) {
		const struct stored_frame *frame = stacks_frame(stacks, stack, depth);

		/* pprof itself shows code of which nothing is known as [FILE]. */
		if (!frame->symbol->name && frame->symbol->label[0] == '[')
			continue;
		protobuf_number(&line, LINE_FUNCTION, function_id(pprof, frame));
		protobuf_number(&line, LINE_NUMBER, frame->line);
		protobuf_nest(&location, LOCATION_LINE, &line);
	}
	protobuf_nest(&pprof->out, PROFILE_LOCATION, &location);
	return index + 1;
}

static void put_sample(struct pprof *pprof, const struct tally *tally)
{
	const struct stored_stack *stack = stacks_find(pprof->stacks, tally->stack_id);
	const struct origin *origin = &pprof->profile->origins.items[tally->origin];
	byte_vector *labels = &pprof->labels[tally->origin];

	for (size_t first = 0, last = 0; last < stack_depth(stack); last++) {
		if (stacks_frame(pprof->stacks, stack, last)->inlined &&
		    last + 1 < stack_depth(stack))
			continue;
		protobuf_varint(&pprof->list, location_id(pprof, stack, first, last));
		first = last + 1;
	}
	protobuf_nest(&pprof->sample, SAMPLE_LOCATIONS, &pprof->list);

	for (size_t event = 0; event < pprof->profile->reader.events.len; event++) {
		protobuf_varint(&pprof->list, event == origin->event ? tally->weight.samples : 0);
		protobuf_varint(&pprof->list, event == origin->event ? tally->weight.period : 0);
	}
	protobuf_nest(&pprof->sample, SAMPLE_VALUES, &pprof->list);

	if (!labels->len)
		encode_labels(pprof, origin, labels);
	vector_append(&pprof->sample, labels->items, labels->len);
	protobuf_nest(&pprof->out, PROFILE_SAMPLE, &pprof->sample);
}

/*
 * Each binary is mapped at 0, so an address is an offset into it. All count as named already, or
 * pprof would take names from whatever file has that path on the reader's machine.
 */
static void put_mappings(struct pprof *pprof)
{
	SCOPED(vector_release) byte_vector mapping = { 0 };

	for (size_t i = 0; i < pprof->stacks->binaries.len; i++) {
		const struct stored_binary *binary = &pprof->stacks->binaries.items[i];

		if (!pprof->limits[i])
			continue;
		protobuf_number(&mapping, MAPPING_ID, i + 1);
		protobuf_number(&mapping, MAPPING_LIMIT, pprof->limits[i]);
		protobuf_number(&mapping, MAPPING_FILE, string_index(pprof, binary->dso));
		protobuf_number(&mapping, MAPPING_BUILD_ID, string_index(pprof, binary->build_id));
		protobuf_number(&mapping, MAPPING_IS_NAMED, true);
		protobuf_nest(&pprof->out, PROFILE_MAPPING, &mapping);
	}
}

/* The time span, and the diagnostics as comments: a row is a field's number and its value. */
static int put_facts(struct pprof *pprof, const struct export_request *request, struct error *err)
{
	AUTO_FREE char *sql = xasprintf(
		"SELECT %d, min(start_unix_ns + first_ns) FROM selected_recordings UNION ALL "
		"SELECT %d, max(offset_ns + first_ns + span_ns) - min(offset_ns + first_ns) "
		"FROM selected_recordings UNION ALL "
		"SELECT %d, printf('%%s (%%s: %%d)', detail, name, total(count)) FROM diagnostics "
		"WHERE recording_id IN (SELECT recording_id FROM selected_recordings)"
		"  AND affects NOT IN ('counts', 'waits', 'nothing') GROUP BY name",
		PROFILE_TIME_NS, PROFILE_DURATION_NS, PROFILE_COMMENT);
	AUTO(sqlite3_finalize)
	sqlite3_stmt *rows = filters_prepare(request->filters, request->db, sql, err);
	int status = -1;

	while (rows && (status = database_step(rows, err)) > 0) {
		int field = sqlite3_column_int(rows, 0);

		protobuf_number(&pprof->out, field,
				field == PROFILE_COMMENT ?
					string_index(pprof, column_text(rows, 1)) :
					(uint64_t)sqlite3_column_int64(rows, 1));
	}
	return status;
}

static int compress_output(struct pprof *pprof, struct error *err)
{
	size_t size = EXCHANGE(pprof->out.len, 0);

	if (gzfwrite(pprof->out.items, 1, size, pprof->gzip) != size)
		return fail_errno(err, "cannot write the profile");
	return 0;
}

static int heaviest_first(const void *left, const void *right)
{
	const struct tally *a = left, *b = right;

	return COMPARE(b->weight.period, a->weight.period);
}

/* Keeps `limit` tallies of each event, since those of two events cannot be compared. */
static void keep_heaviest(struct profile *profile, size_t limit)
{
	AUTO_FREE size_t *seen = xcalloc(profile->reader.events.len, sizeof(*seen));
	size_t kept = 0;

	vector_sort(&profile->tallies, heaviest_first);
	vector_for_each(tally, &profile->tallies)
		if (seen[profile->origins.items[tally->origin].event]++ < limit)
			profile->tallies.items[kept++] = *tally;
	if (kept < profile->tallies.len)
		notice("--limit leaves out the lightest %zu of %zu stacks",
		       profile->tallies.len - kept, profile->tallies.len);
	profile->tallies.len = kept;
}

int export_pprof(const struct export_request *request, struct error *err)
{
	AUTO(profile_free)
	struct profile *profile = profile_read(request->db, request->filters, ALL_EVENTS, err);

	if (!profile)
		return -1;
	if (filters_limit(request->filters))
		keep_heaviest(profile, filters_limit(request->filters));

	SCOPED(pprof_release)
	struct pprof pprof = {
		.profile = profile,
		.stacks = profile->stacks,
		.strings = MAP_OF(uint64_t),
		.functions = MAP_OF(uint64_t),
		.is_located = xcalloc(profile->stacks->frames.len, sizeof(bool)),
		.limits = xcalloc(profile->stacks->binaries.len, sizeof(uint64_t)),
		.labels = xcalloc(profile->origins.len, sizeof(byte_vector)),
		.gzip = gzdopen(dup(fileno(request->out)), "wb1"),
	};

	if (!pprof.gzip)
		return fail_errno(err, "cannot write the profile");
	string_index(&pprof, ""); /* must be the first */
	put_sample_types(&pprof);
	put_period(&pprof);
	vector_for_each(tally, &profile->tallies) {
		put_sample(&pprof, tally);
		if (pprof.out.len >= CHUNK_SIZE && compress_output(&pprof, err) < 0)
			return -1;
	}
	put_mappings(&pprof);
	if (put_facts(&pprof, request, err) < 0 || compress_output(&pprof, err) < 0)
		return -1;
	return gzclose(TAKE(pprof.gzip)) == Z_OK ? 0 : fail_errno(err, "cannot write the profile");
}
