#include <sys/param.h>

#include "record/recorder.h"

enum { MAX_READING = 16 * 1024 }; /* the kernel's limit for a group */

void losses_count(struct losses *losses, const struct perf_event_header *record)
{
	struct cursor body = record_body(record);

	if (record->type != PERF_RECORD_LOST)
		return;
	cursor_u64(&body, "the id");
	losses->announced += cursor_u64(&body, "the count");
	losses->room_was_short = true;
}

static uint64_t read_lost(const struct event *event, const struct event_fd *source)
{
	uint64_t words[MAX_READING / sizeof(uint64_t)];
	ssize_t size = read(source->fd, words, sizeof(words));
	struct cursor reading = cursor_over(words, MAX(size, 0), false);

	if (event->attr.read_format & PERF_FORMAT_GROUP)
		cursor_u64(&reading, "the group's size");
	while (event->attr.read_format & PERF_FORMAT_LOST && cursor_left(&reading)) {
		cursor_u64(&reading, "the value");

		uint64_t id = cursor_u64(&reading, "the id"), lost = cursor_u64(&reading, "losses");

		if (id == source->id)
			return lost;
	}
	return 0;
}

/* Returns how many that is, beyond what earlier files have told. */
static uint64_t write_lost_samples(struct recorder *recorder)
{
	SCOPED(vector_release) event_list events = sampler_events(&recorder->sampler);
	uint64_t told_before = recorder->losses.in_closed_files, written = 0;

	vector_for_each(event, &events) {
		vector_for_each(source, &(*event)->fds) {
			uint64_t lost = read_lost(*event, source), told = MIN(lost, told_before);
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
				writer_records(recorder->session.writer, &record, sizeof(record));
		}
	}
	return written;
}

/*
 * Some losses never get a LOST record: those at the very end, since it waits for the next record
 * that fits, and samples that the kernel gives up before they reach a ring.
 */
void losses_end_file(struct recorder *recorder)
{
	struct losses *losses = &recorder->losses;
	/* A ring that has just been full may yet tell the next file, which would count twice. */
	bool may_ask = recorder->has_stopped || !losses->room_is_short;
	uint64_t written = may_ask ? write_lost_samples(recorder) : 0;

	losses->in_closed_files += MAX(written, losses->announced);
	losses->announced = 0;
}

const char *losses_remedy(const struct losses *losses)
{
	if (!losses->in_closed_files)
		return "";
	if (losses->room_is_short || losses->room_was_short)
		return " (raise -m or lower -F)";
	return " (by the kernel, though the rings had room; lower -F)";
}
