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

void losses_finish(struct recorder *recorder)
{
	SCOPED(vector_release) event_list events = sampler_events(&recorder->sampler);
	struct losses *losses = &recorder->losses;
	uint64_t told_before = losses->in_earlier_files;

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

			losses->total += lost;
			told_before -= told;
			if (record.count)
				writer_records(recorder->session.writer, &record, sizeof(record));
		}
	}
	losses->total = MAX(losses->total, losses->announced);
}

const char *losses_remedy(const struct losses *losses)
{
	if (!losses->total)
		return "";
	if (losses->announced || losses->room_was_short)
		return " (raise -m or lower -F)";
	/* The count includes samples that the kernel gave up before they reached a ring. */
	return " (by the kernel, though the rings had room; lower -F)";
}
