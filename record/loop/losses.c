#include "record/loop/losses.h"

#include <sys/param.h>

void losses_count(struct losses *losses, const struct perf_event_header *record)
{
	struct cursor body = record_body(record);

	if (record->type != PERF_RECORD_LOST)
		return;
	cursor_u64(&body, "the id");
	losses->announced += cursor_u64(&body, "the count");
	losses->room_was_short = true;
}

/* Returns how many that is, beyond what earlier files have told. */
static uint64_t write_lost_samples(const struct losses *losses, const struct sampler *sampler,
				   struct writer *writer)
{
	SCOPED(vector_release) event_list events = sampler_events(sampler);
	uint64_t told_before = losses->in_closed_files, written = 0;

	vector_for_each(event, &events) {
		vector_for_each(source, &(*event)->fds) {
			uint64_t lost = event_read(*event, source).lost,
				 told = MIN(lost, told_before);
			struct {
				struct perf_event_header header;
				uint64_t count;
				struct record_trailer trailer;
			} record = { { PERF_RECORD_LOST_SAMPLES, 0, sizeof(record) },
				     lost - told,
				     { .id = source->id } };

			written += record.count;
			told_before -= told;
			if (record.count)
				writer_records(writer, &record, sizeof(record));
		}
	}
	return written;
}

/*
 * Some losses never get a LOST record: those at the very end, since it waits for the next record
 * that fits, and samples that the kernel gives up before they reach a ring.
 */
void losses_end_file(struct losses *losses, const struct sampler *sampler, struct writer *writer,
		     bool has_stopped)
{
	/* A ring that has just been full may yet tell the next file, which would count twice. */
	bool may_ask = has_stopped || !losses->room_is_short;
	uint64_t written = may_ask ? write_lost_samples(losses, sampler, writer) : 0;

	losses->in_closed_files += MAX(written, losses->announced);
	losses->announced = 0;
}

const char *losses_remedy(const struct losses *losses)
{
	if (!losses->in_closed_files)
		return "";
	if (losses->room_is_short || losses->room_was_short)
		return " (raise -m or lower -F)";
	return " (the kernel dropped them although the rings had room; lower -F)";
}
