#include "record/loop/files.h"

#include <errno.h>
#include <inttypes.h>

#include "base/text.h"
#include "record/loop/header.h"

void files_init(struct files *files, struct session *session, struct workload *workload)
{
	*files = (struct files){ session, workload, NO_OUTPUT, .told = MAP_OF(char) };
}

void files_release(struct files *files)
{
	struct error ignored;

	files_close(files, true, &ignored);
	writer_free(files->session->writer);
	output_release(&files->output);
	header_release(&files->description);
	map_clear(&files->told);
}

static void write_diagnostics(struct files *files, uint64_t time_ns)
{
	struct session *session = files->session;

	diagnostics_for_each(diagnostic, &session->diagnostics) {
		SCOPED(vector_release) byte_vector pairs = { 0 };
		bool is_new;

		note_add_diagnostic(&pairs, diagnostic);
		writer_note(session->writer, NOTE_DIAGNOSTIC, time_ns, pairs.items, pairs.len);
		map_get(&files->told, diagnostic->name, strlen(diagnostic->name), &is_new);
		if (is_new && !text_equal(diagnostic->affects, AFFECTS_NOTHING))
			notice("%s", diagnostic->detail);
	}
	diagnostics_clear(&session->diagnostics);
}

static int fail_write(const struct files *files, const struct output_file *file,
		      const struct writer *writer, struct error *err)
{
	int code = errno = err->code;

	if (code == EAGAIN)
		return fail(err,
			    "giving up on %s, whose reader has stalled: %" PRIu64 " bytes were not "
			    "written, and what was recorded after the first %.1f s is incomplete",
			    file->path, writer_dropped(writer),
			    (double)(files->flushed_ns - files->start_ns) / NSEC_PER_SEC);
	if (files->output.is_stream || !files->output.started)
		return fail_errno(err, "cannot write to %s", file->path);
	fail(err, "cannot write %s: %m; what was written before can be loaded",
	     file->hidden_path ?: file->path);
	err->code = code;
	return -1;
}

static bool await_room(void *workload, int fd)
{
	return workload_await_room(workload, fd);
}

int files_begin(struct files *files, uint64_t start_ns, struct error *err)
{
	struct session *session = files->session;
	struct output *output = &files->output;

	if (!output->started)
		files->start_ns = files->flushed_ns = start_ns;
	else if (output_next(output, err) < 0)
		return -1;
	header_set_start(&files->description, start_ns);
	session->file_ends = false;
	session->writer = writer_new(output->current.fd, !output->is_stream, &files->description);
	writer_when_full(session->writer, await_room, files->workload);
	diagnostics_for_each(caveat, &session->caveats)
		diagnose(&session->diagnostics, caveat->name, caveat->affects, 1, "%s",
			 caveat->detail);
	return 0;
}

int files_flush(struct files *files, uint64_t time_ns, struct error *err)
{
	struct writer *writer = files->session->writer;

	write_diagnostics(files, time_ns);
	if (writer_flush(writer, err) < 0)
		return fail_write(files, &files->output.current, writer, err);
	files->flushed_ns = time_ns;
	return output_check(&files->output, err);
}

int files_end(struct files *files, uint64_t end_ns, struct error *err)
{
	if (files_close(files, true, err) < 0)
		return -1;
	write_diagnostics(files, end_ns);
	files->session->closing_writer = TAKE(files->session->writer);
	files->closing_end_ns = end_ns;
	output_retire(&files->output);
	return 0;
}

static int finish_writer(struct files *files, struct error *err)
{
	struct writer *writer = TAKE(files->session->closing_writer);
	int result = writer_finish(writer, files->closing_end_ns, err);

	if (result < 0) {
		fail_write(files, &files->output.closing, writer, err);
		output_abandon(&files->output);
	}
	files->nr_files++;
	files->nr_bytes += writer_size(writer);
	writer_free(writer);
	return result;
}

int files_close(struct files *files, bool now, struct error *err)
{
	struct session *session = files->session;

	if (session->closing_writer) {
		if (!now && !session_is_settled(session, files->closing_end_ns))
			return 0;
		if (finish_writer(files, err) < 0)
			return -1;
	}
	if (files->output.closing.fd < 0 || output_close(&files->output, now, err) == 0)
		return 0;
	/* A series goes on without a file that was deleted, and the next one tells of it. */
	if (err->code != ENOENT || !session->writer)
		return -1;
	files->nr_files--;
	diagnose(&session->diagnostics, "file_deleted", AFFECTS_ALL, 1, "%s", err->message);
	return 0;
}
