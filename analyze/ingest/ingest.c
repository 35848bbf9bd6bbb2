#include "analyze/ingest/ingest.h"

#include <sys/param.h>
#include <xxhash.h>

#include "analyze/ingest/stages.h"

enum { RECORDS_AT_ONCE = 256 };

struct ingest {
	struct stages stages;
	enum live_mode live;
	uint64_t nr_lost_diagnosed, nr_namings;
};

static void take_tracing_data(void *context, const void *bytes, size_t size)
{
	tracepoints_add_data(((struct stages *)context)->tracepoints, bytes, size);
}

static void take_build_id(void *context, uint16_t misc, const struct build_id_record *entry)
{
	unsigned int cpumode = misc & PERF_RECORD_MISC_CPUMODE_MASK;

	if (cpumode == PERF_RECORD_MISC_GUEST_KERNEL || cpumode == PERF_RECORD_MISC_GUEST_USER)
		return;
	symbols_add_build_id(((struct stages *)context)->symbols, entry->path, &entry->build_id);
}

static int wire_stages(struct stages *stages, const struct source *source,
		       const struct ingest_options *options, struct error *err)
{
	struct recording *recording = stages->recording;
	struct metadata_sink sink = { stages, take_tracing_data, take_build_id };

	metadata_init(stages->metadata, sink, &recording->diagnostics);
	stages->kcore_dir = xasprintf("%s/kcore_dir", source->path);

	stages->symbols = symbols_new(stages->files, &stages->metadata->host,
				      access(stages->kcore_dir, F_OK) ? NULL : stages->kcore_dir,
				      &recording->diagnostics);
	stages->tracepoints = tracepoints_new(&recording->diagnostics);
	stages->cgroups = registry_new(recording);
	stages->tasks = NO_TASKS;
	code_map_init(&stages->code, stages->symbols);
	stages->segment = segment_open(recording);
	stages->runtimes = runtime_code_new();
	stages->frames = frames_new(stages->symbols, stages->runtimes, options->with_inlines);
	stages->frame_rows = frame_rows_new(recording, stages->symbols, stages->frames);
	stages->stack_rows = stack_rows_new(recording, stages->frame_rows);
	stages->stacks = stack_table_new(&stages->code, stages->runtimes, stages->frames,
					 stages->stack_rows);
	stages->table = sample_table_new(recording, &stages->segment, stages->cgroups,
					 &stages->tasks, stages->stack_rows);
	stages->queue = sample_queue_new(stages->stacks, stages->table);
	stages->chains = chains_new(recording, &stages->code, stages->queue);
	stages->traces = trace_samples_new(recording, stages->tracepoints, stages->cgroups);
	stages->sleeps = sleeps_new(recording, stages->cgroups, &stages->tasks, &stages->code,
				    stages->stacks);
	stages->samples = samples_new(recording, stages->metadata, &stages->tasks, &stages->code,
				      stages->chains, stages->traces, stages->sleeps);
	stages->counts = counts_new(recording, &stages->segment, stages->cgroups);
	stages->measures = measures_new(recording, &stages->segment, stages->cgroups);
	stages->order = order_new(route_record, stages);
	stages->reader = reader_open(source, stages->metadata, err);
	return stages->reader ? 0 : -1;
}

static void release_stages(struct stages *stages)
{
	reader_free(stages->reader);
	order_free(stages->order);
	measures_free(stages->measures);
	counts_free(stages->counts);
	samples_free(stages->samples);
	sleeps_free(stages->sleeps);
	trace_samples_free(stages->traces);
	chains_free(stages->chains);
	sample_queue_free(stages->queue);
	sample_table_free(stages->table);
	stack_table_free(stages->stacks);
	stack_rows_free(stages->stack_rows);
	frame_rows_free(stages->frame_rows);
	frames_free(stages->frames);
	runtime_code_free(stages->runtimes);
	code_map_release(&stages->code);
	tasks_release(&stages->tasks);
	registry_free(stages->cgroups);
	tracepoints_free(stages->tracepoints);
	symbols_free(stages->symbols);
	free(stages->kcore_dir);
}

struct ingest *ingest_new(const struct source *source, const struct ingest_options *options,
			  struct symbol_files *files, struct recording *recording,
			  struct metadata *metadata, struct error *err)
{
	struct ingest *ingest = NEW(struct ingest);

	ingest->live = options->live;
	ingest->stages =
		(struct stages){ .recording = recording, .metadata = metadata, .files = files };
	if (wire_stages(&ingest->stages, source, options, err))
		ingest_free(TAKE(ingest));
	return ingest;
}

void ingest_free(struct ingest *ingest)
{
	if (ingest)
		release_stages(&ingest->stages);
	free(ingest);
}

/* The first sample or note has times and ids that no other recording shares. */
static bool find_origin(struct digest *origin, const struct record *record)
{
	if (origin->low || origin->high ||
	    (record->type != PERF_RECORD_SAMPLE && record->type != RECORD_EVENT_UPDATE))
		return false;

	XXH128_hash_t hash = XXH3_128bits(record->body.next, cursor_left(&record->body));

	*origin = (struct digest){ hash.low64, hash.high64 };
	return true;
}

static void schedule(struct stages *stages, struct record *record)
{
	uint64_t time = record->time < FIRST_MADE_UP_TIME ? record->time : 0;
	const struct perf_event_attr *attr = &record->event->attr;

	stages->last_record_ns = MAX(stages->last_record_ns, time);
	/* What the recorder made up to describe the past has room for a time, but none. */
	if (!time && record->type != PERF_RECORD_SAMPLE && attr->sample_id_all &&
	    attr->sample_type & PERF_SAMPLE_TIME)
		route_record(stages, record);
	else
		order_add(stages->order, record, time);
}

enum read_status ingest_read(struct ingest *ingest, struct error *err)
{
	struct stages *stages = &ingest->stages;
	struct record record;

	for (size_t count = 0; count < RECORDS_AT_ONCE; count++) {
		enum read_status status = reader_next(stages->reader, &record, err);

		if (status != READ_MORE)
			return status;
		recording_resume(stages->recording);
		find_origin(&stages->recording->origin, &record);
		if (record.type == RECORD_FINISHED_ROUND)
			order_end_round(stages->order);
		else if (record.type == RECORD_EVENT_UPDATE)
			route_note(stages, &record);
		else
			schedule(stages, &record);
	}
	return READ_MORE;
}

struct ingest_progress ingest_progress(const struct ingest *ingest)
{
	const struct stages *stages = &ingest->stages;

	return (struct ingest_progress){ reader_position(stages->reader),
					 reader_total(stages->reader), stages->segment.id,
					 ingest->nr_namings, stages->settled_ns };
}

void ingest_stop_waiting(struct ingest *ingest)
{
	reader_stop_waiting(ingest->stages.reader);
}

static void diagnose_losses(struct ingest *ingest, bool is_last)
{
	struct recording *recording = ingest->stages.recording;
	const struct losses *losses = &ingest->stages.losses;
	uint64_t dropped = MAX(losses->in_rings, is_last ? losses->at_close : 0);

	recording->lost_records = dropped + losses->in_hardware;
	diagnose(&recording->diagnostics, "lost_records", AFFECTS_ALL,
		 dropped - EXCHANGE(ingest->nr_lost_diagnosed, dropped),
		 "the kernel dropped these records%s a lower -F",
		 losses->in_rings ? " because a ring was full; record with a larger -m or" :
				    ", though it reported no full ring; record with");
	if (is_last)
		diagnose(
			&recording->diagnostics, "lost_samples", AFFECTS_SAMPLES,
			losses->in_hardware,
			"the hardware dropped these samples; sample fewer precise events at a time");
}

/* Two hosts' records could be equal only by design, but they are still two recordings. */
static struct digest fingerprint_of(const struct reader *reader, const struct host *host)
{
	struct digest digest = reader_fingerprint(reader);
	const char *hostname = host->hostname ?: "";

	digest.low ^= XXH3_64bits(hostname, strlen(hostname));
	return digest;
}

int ingest_store(struct ingest *ingest, bool is_last, struct error *err)
{
	struct stages *stages = &ingest->stages;
	struct recording *recording = stages->recording;
	const struct host *host = &stages->metadata->host;
	const struct binary_identity *kernel = &stages->code.kernel.code->identity;

	recording_resume(recording);
	if (is_last) {
		order_flush(stages->order);
		chains_finish(stages->chains);
	}
	if (stages_store(stages, is_last, err))
		return -1;
	diagnose_losses(ingest, is_last);
	if (is_last) {
		symbols_finish(stages->symbols);
		recording->is_complete = reader_is_complete(stages->reader);
		recording->fingerprint = fingerprint_of(stages->reader, host);
	} else if (!stages->cgroups->is_changed) {
		return 0;
	}

	struct boot_evidence evidence = { kernel->anchor, kernel->address, stages->last_record_ns };

	ingest->nr_namings++;
	return resolve_cgroups(stages->cgroups, ingest->live, host, &evidence, is_last, err);
}

int ingest_find_twin(sqlite3 *db, const struct source *source, int64_t *twin, struct error *err)
{
	SCOPED(diagnostics_clear) struct diagnostics diagnostics = NO_DIAGNOSTICS;
	SCOPED(metadata_release) struct metadata metadata = { 0 };
	struct digest origin = { 0 };
	struct record record;

	*twin = 0;
	metadata_init(&metadata, (struct metadata_sink){ 0 }, &diagnostics);

	AUTO(reader_free) struct reader *reader = reader_open(source, &metadata, err);
	enum read_status status = READ_FAILED;

	while (reader && (status = reader_next(reader, &record, err)) == READ_MORE) {
		int64_t similar;

		if (!find_origin(&origin, &record))
			continue;
		if (recording_find(db, origin, NULL, &similar, err))
			return -1;
		if (!similar)
			return 0;
	}
	if (status != READ_END)
		return 0;

	struct digest fingerprint = fingerprint_of(reader, &metadata.host);

	return recording_find(db, origin, &fingerprint, twin, err);
}
