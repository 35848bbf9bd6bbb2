#include "analyze/ingest/ingest.h"

#include <sys/param.h>
#include <xxhash.h>

#include "analyze/ingest/order.h"
#include "analyze/ingest/progress.h"
#include "analyze/ingest/stages.h"

enum { RECORDS_BETWEEN_CHECKS = 256 };

static void take_tracing_data(void *context, const void *bytes, size_t size)
{
	tracepoints_add_data(((struct stages *)context)->tracepoints, bytes, size);
}

static void take_build_id(void *context, uint16_t misc, const struct build_id_record *entry)
{
	unsigned int cpumode = misc & PERF_RECORD_MISC_CPUMODE_MASK;
	struct binary_identity identity = { .path = entry->path, .build_id = entry->build_id };

	if (cpumode == PERF_RECORD_MISC_GUEST_KERNEL || cpumode == PERF_RECORD_MISC_GUEST_USER)
		return;
	symbols_add_build_id(((struct stages *)context)->symbols, &identity);
}

static int wire_stages(struct stages *stages, const char *path,
		       const struct ingest_options *options, struct error *err)
{
	struct recording *recording = stages->recording;
	struct metadata_sink sink = { stages, take_tracing_data, take_build_id };

	metadata_init(stages->metadata, sink, &recording->diagnostics);
	stages->kcore_dir = xasprintf("%s/kcore_dir", path);

	struct symbols_options where = { options->symfs, options->kallsyms,
					 access(stages->kcore_dir, F_OK) ? NULL :
									   stages->kcore_dir };

	stages->symbols =
		symbols_new(&where, &stages->metadata->host, &recording->diagnostics, err);
	if (!stages->symbols)
		return -1;
	stages->tracepoints = tracepoints_new(&recording->diagnostics);
	stages->cgroups = registry_new(recording);
	stages->tasks = NO_TASKS;
	code_map_init(&stages->code, stages->symbols);
	stages->frames = frames_new(recording, stages->symbols, options->with_inlines);
	stages->stacks = stack_table_new(recording, &stages->code, stages->frames);
	stages->table = sample_table_new(recording, stages->cgroups);
	stages->queue = sample_queue_new(stages->stacks, stages->table);
	stages->chains = chains_new(recording, &stages->code, stages->queue);
	stages->traces = trace_samples_new(recording, stages->tracepoints, stages->cgroups);
	stages->samples = samples_new(recording, stages->metadata, &stages->tasks, stages->chains,
				      stages->traces);
	stages->measures = measures_new(recording, stages->cgroups);
	stages->reader = reader_open(path, stages->metadata, err);
	return stages->reader ? 0 : -1;
}

static void release_stages(struct stages *stages)
{
	reader_free(stages->reader);
	measures_free(stages->measures);
	samples_free(stages->samples);
	trace_samples_free(stages->traces);
	chains_free(stages->chains);
	sample_queue_free(stages->queue);
	sample_table_free(stages->table);
	stack_table_free(stages->stacks);
	frames_free(stages->frames);
	code_map_release(&stages->code);
	tasks_release(&stages->tasks);
	registry_free(stages->cgroups);
	tracepoints_free(stages->tracepoints);
	symbols_free(stages->symbols);
	free(stages->kcore_dir);
}

/* The first sample or note has times and ids that no other recording shares. */
static void remember_origin(struct recording *recording, const struct record *record)
{
	if (recording->origin.low || recording->origin.high)
		return;

	XXH128_hash_t hash = XXH3_128bits(record->body.next, cursor_left(&record->body));

	recording->origin = (struct digest){ hash.low64, hash.high64 };
}

static void schedule(struct stages *stages, struct order *order, struct record *record)
{
	uint64_t time = record->time < FIRST_MADE_UP_TIME ? record->time : 0;
	const struct perf_event_attr *attr = &record->event->attr;
	bool is_sample = record->type == PERF_RECORD_SAMPLE;

	stages->last_record_ns = MAX(stages->last_record_ns, time);
	if (is_sample)
		remember_origin(stages->recording, record);
	/* What the recorder made up to describe the past has room for a time, but none. */
	if (!time && !is_sample && attr->sample_id_all && attr->sample_type & PERF_SAMPLE_TIME)
		route_record(stages, record);
	else
		order_add(order, record, time);
}

static int read_records(struct stages *stages, struct error *err)
{
	AUTO(order_free) struct order *order = order_new(route_record, stages);
	SCOPED(progress_end) struct progress progress = progress_begin();
	struct record record;
	int status;

	for (size_t count = 0; (status = reader_next(stages->reader, &record, err)) > 0; count++) {
		if (record.type == RECORD_FINISHED_ROUND) {
			order_end_round(order);
		} else if (record.type == RECORD_EVENT_UPDATE) {
			remember_origin(stages->recording, &record);
			route_note(stages, &record);
		} else {
			schedule(stages, order, &record);
		}
		if (count % RECORDS_BETWEEN_CHECKS)
			continue;
		if (store_has_failed(stages->recording->store))
			return store_finish(stages->recording->store, err);
		progress_show(&progress, reader_position(stages->reader),
			      reader_total(stages->reader));
	}
	if (status == 0)
		order_flush(order);
	return status;
}

static void settle_losses(struct recording *recording, const struct losses *losses)
{
	uint64_t dropped = MAX(losses->in_rings, losses->at_close);

	recording->lost_records = dropped + losses->in_hardware;
	diagnose(&recording->diagnostics, "lost_records", AFFECTS_ALL, dropped,
		 "the kernel dropped these records%s a lower -F",
		 losses->in_rings ? " because a ring was full; record with a larger -m or" :
				    ", though it reported no full ring; record with");
	diagnose(&recording->diagnostics, "lost_samples", AFFECTS_SAMPLES, losses->in_hardware,
		 "the hardware dropped these samples; sample fewer precise events at a time");
}

/* Two hosts' records could be equal only by design, but they are still two recordings. */
static struct digest fingerprint_of(const struct stages *stages)
{
	struct digest digest = reader_fingerprint(stages->reader);
	const char *hostname = stages->metadata->host.hostname ?: "";

	digest.low ^= XXH3_64bits(hostname, strlen(hostname));
	return digest;
}

static int conclude(struct stages *stages, enum live_mode live, struct error *err)
{
	struct recording *recording = stages->recording;
	const struct metadata *metadata = stages->metadata;
	const struct binary_identity *kernel = &stages->code.kernel.code->identity;
	struct boot_evidence evidence = { kernel->anchor, kernel->address, stages->last_record_ns };
	AUTO_FREE struct sum *totals = xcalloc(metadata->events.len, sizeof(*totals));

	chains_finish(stages->chains);
	sample_queue_flush(stages->queue);
	frames_finish(stages->frames);
	sample_table_finish(stages->table, stages->frames, totals);
	events_store(recording, metadata, stages->tracepoints, totals);
	settle_losses(recording, &stages->losses);
	recording->is_complete = reader_is_complete(stages->reader);
	recording->fingerprint = fingerprint_of(stages);
	return resolve_cgroups(stages->cgroups, live, &metadata->host, &evidence, err);
}

int ingest(const char *path, const struct ingest_options *options, struct recording *recording,
	   struct metadata *metadata, struct error *err)
{
	SCOPED(release_stages)
	struct stages stages = { .recording = recording, .metadata = metadata };

	if (wire_stages(&stages, path, options, err) || read_records(&stages, err))
		return -1;
	return conclude(&stages, options->live, err);
}
