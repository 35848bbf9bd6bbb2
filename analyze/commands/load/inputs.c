#include "analyze/commands/load/inputs.h"

#include <sys/param.h>
#include <sys/stat.h>

#include "analyze/ingest/samples.h"
#include "base/clock.h"
#include "base/text.h"
#include "perfdata/note.h"
#include "perfdata/reader.h"

/* cgrec has just created it, or was killed right then. */
static bool is_empty_draft(const struct folder_file *file)
{
	struct stat status;

	return file->is_hidden && stat(file->path, &status) == 0 && !status.st_size;
}

static void add_input(input_list *inputs, struct folder_file file, bool is_from_folder)
{
	vector_add(inputs, (struct input_file){ .file = file, .is_from_folder = is_from_folder });
}

int inputs_add(input_list *inputs, const char *operand, struct error *err)
{
	SCOPED(folder_listing_release) folder_listing files = { 0 };

	if (!is_folder_of_recordings(operand)) {
		add_input(inputs, (struct folder_file){ xstrdup(operand), .stamp = "" }, false);
		return 0;
	}
	if (folder_list(operand, ALL_RECORDINGS, &files, err))
		return -1;
	if (!files.len)
		return fail(
			err,
			"the directory %s holds no recordings; name the directory of the file that cgrec --rotate was given with -o",
			operand);
	vector_for_each(file, &files)
		if (!is_empty_draft(file))
			add_input(inputs, EXCHANGE(*file, (struct folder_file){ 0 }), true);
	return 0;
}

static void input_release(struct input_file *input)
{
	free(input->file.path);
	free(input->file.final_path);
}

void inputs_release(input_list *inputs)
{
	vector_for_each(input, inputs)
		input_release(input);
	vector_release(inputs);
}

static uint64_t time_of(struct record *record)
{
	uint64_t time = record->type == RECORD_EVENT_UPDATE ?
				note_parse(&record->body).header.time_ns :
				record->time;

	return time < FIRST_MADE_UP_TIME ? time : 0;
}

/* Reads the whole file. Without a wall clock in it, it is taken to end when it was last written. */
static void measure(struct input_file *input)
{
	SCOPED(diagnostics_clear) struct diagnostics diagnostics = NO_DIAGNOSTICS;
	SCOPED(metadata_release) struct metadata metadata = { 0 };
	const struct host *host = &metadata.host;
	uint64_t first_ns = UINT64_MAX, last_ns = 0;
	struct record record;
	struct error ignored;

	if (EXCHANGE(input->is_measured, true))
		return;
	metadata_init(&metadata, (struct metadata_sink){ 0 }, &diagnostics);

	AUTO(reader_free)
	struct reader *reader =
		reader_open(&(struct source){ .path = input->file.path }, &metadata, &ignored);

	while (reader && reader_next(reader, &record, &ignored) == READ_MORE) {
		uint64_t time = time_of(&record);

		first_ns = time ? MIN(first_ns, time) : first_ns;
		last_ns = MAX(last_ns, time);
	}
	if (!last_ns) {
		input->start_unix_ns = input->file.start_unix_ns ?: (int64_t)host->written_unix_ns;
		input->end_unix_ns = input->start_unix_ns ? input->start_unix_ns + 1 : 0;
		return;
	}

	uint64_t shift_ns = host->reference_unix_ns ?
				    host->reference_unix_ns - host->reference_clock_ns :
				    host->written_unix_ns - last_ns;

	input->start_unix_ns = (host->by_cgrec ? host->reference_clock_ns : first_ns) + shift_ns;
	input->end_unix_ns = last_ns + shift_ns;
}

/* A rotated file ends before the next of its series begins, so most need not be read. */
static void estimate_times(input_list *inputs)
{
	SCOPED(map_clear) struct map next_starts = MAP_OF(int64_t);

	for (size_t i = inputs->len; i--;) {
		struct input_file *input = &inputs->items[i];
		const struct folder_file *file = &input->file;

		if (file->start_unix_ns) {
			int64_t *next = map_get(&next_starts, file->final_path,
						file->stamp - file->final_path, NULL);

			input->start_unix_ns = file->start_unix_ns;
			input->end_unix_ns = EXCHANGE(*next, file->start_unix_ns);
		}
		if (!input->end_unix_ns)
			measure(input);
	}
}

static int fail_outside(int64_t start_unix_ns, int64_t end_unix_ns, struct error *err)
{
	const time_t ends[] = { start_unix_ns / NSEC_PER_SEC, end_unix_ns / NSEC_PER_SEC };
	char texts[2][64];
	struct tm fields;

	for (size_t i = 0; i < ARRAY_SIZE(ends); i++)
		strftime(texts[i], sizeof(texts[i]), "%F %T %Z", localtime_r(&ends[i], &fields));
	return fail(err, "no file covers that time; the first begins at %s and the last ends at %s",
		    texts[0], texts[1]);
}

int inputs_select(input_list *inputs, const struct time_window *window, struct error *err)
{
	int64_t start_ns = INT64_MAX, end_ns = 0, from_ns, to_ns;
	size_t nr_kept = 0;

	vector_for_each(input, inputs)
		if (!input->is_from_folder)
			return fail_usage(
				err,
				"--from and --to choose among the files of a folder, and %s is not one; to see a part of a file, give them to a report",
				input->file.path);
	estimate_times(inputs);
	vector_for_each(input, inputs) {
		start_ns =
			input->start_unix_ns > 0 ? MIN(start_ns, input->start_unix_ns) : start_ns;
		end_ns = MAX(end_ns, input->end_unix_ns);
	}
	start_ns = MIN(start_ns, end_ns);
	if (time_window_place(window, start_ns, end_ns - start_ns, &from_ns, &to_ns, err))
		return -1;
	vector_for_each(input, inputs) {
		if (input->start_unix_ns - start_ns < from_ns &&
		    input->end_unix_ns - start_ns > from_ns)
			measure(input);
		/* One that cannot be placed is kept, so that loading it says why. */
		if (input->start_unix_ns <= 0 || (input->start_unix_ns - start_ns < to_ns &&
						  input->end_unix_ns - start_ns > from_ns))
			inputs->items[nr_kept++] = *input;
		else
			input_release(input);
	}
	inputs->len = nr_kept;
	return nr_kept ? 0 : fail_outside(start_ns, end_ns, err);
}
