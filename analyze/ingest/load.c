#include "analyze/ingest/load.h"

#include <inttypes.h>
#include <sys/stat.h>

#include "analyze/ingest/progress.h"
#include "base/clock.h"
#include "base/text.h"

struct loader *loader_new(sqlite3 *db, const struct load_options *options, struct error *err)
{
	AUTO(loader_free) struct loader *loader = NEW(struct loader);

	loader->db = db;
	loader->options = options;
	loader->skipped = NO_DIAGNOSTICS;
	loader->files = symbol_files_new(&options->ingest.symbols, err);
	return loader->files ? TAKE(loader) : NULL;
}

void loader_free(struct loader *loader)
{
	if (!loader)
		return;
	store_free(loader->carried.store);
	dictionary_close(&loader->carried.dictionary);
	symbol_files_free(loader->files);
	diagnostics_clear(&loader->skipped);
	free(loader);
}

static int store_skipped(struct loader *loader, struct error *err)
{
	int64_t id;

	if (!loader->skipped.by_name.len)
		return 0;
	if (database_number(loader->db, "SELECT max(recording_id) FROM recordings", &id, err))
		return -1;
	if (!id)
		return 0;
	diagnostics_for_each(tally, &loader->skipped)
		if (recording_diagnose(loader->db, id, tally, err))
			return -1;
	diagnostics_clear(&loader->skipped);
	return 0;
}

int loader_skip(struct loader *loader, const struct error *cause, struct error *err)
{
	notice("warning: skipped %s", cause->message);
	diagnose(&loader->skipped, "skipped_files", AFFECTS_ALL, 1,
		 "a file next to this recording was skipped, so there is a gap: %s",
		 cause->message);
	return store_skipped(loader, err);
}

struct load *load_begin(struct loader *loader, const struct source *source, int64_t replaced_id,
			struct error *err)
{
	AUTO(load_free) struct load *load = NEW(struct load);

	loader->is_file_at_fault = false;
	load->loader = loader;
	load->file = source->path;
	load->recording = recording_begin(loader->db, &loader->carried, &load->metadata.host,
					  replaced_id, err);
	if (load->recording)
		load->ingest = ingest_new(source, &loader->options->ingest, loader->files,
					  load->recording, &load->metadata, err);
	loader->is_file_at_fault = load->recording && !load->ingest;
	return load->ingest ? TAKE(load) : NULL;
}

void load_free(struct load *load)
{
	if (!load)
		return;
	ingest_free(load->ingest);
	recording_free(load->recording);
	metadata_release(&load->metadata);
	free(load);
}

enum read_status load_read(struct load *load, struct error *err)
{
	struct store *store = load->recording->store;

	if (store_has_failed(store) && store_flush(store, err))
		return READ_FAILED;

	enum read_status status = ingest_read(load->ingest, err);

	load->loader->is_file_at_fault = status == READ_FAILED;
	return status;
}

static int refuse_damage(const struct recording *recording, struct error *err)
{
	diagnostics_for_each(tally, &recording->diagnostics)
		if (text_after(tally->name, "damaged"))
			return fail(err, "%.*s; without --strict, the undamaged part is loaded",
				    (int)strcspn(tally->detail, ";"), tally->detail);
	return 0;
}

int load_store(struct load *load, bool is_last, struct error *err)
{
	struct recording *recording = load->recording;

	if (ingest_store(load->ingest, is_last, err))
		return -1;
	if (!is_last)
		return recording_store(recording, load->file, err);
	if (load->loader->options->is_strict && refuse_damage(recording, err))
		return -1;
	return recording_finish(recording, load->file, &load->twin, err) ?:
		       store_skipped(load->loader, err);
}

void diagnostic_warn(const struct diagnostic *diagnostic, const char *file)
{
	if (!text_equal(diagnostic->affects, AFFECTS_NOTHING))
		notice("%s: warning: %s (%" PRIu64 "): %s", file, diagnostic->name,
		       diagnostic->count, diagnostic->detail);
}

static const char *plural(uint64_t count)
{
	return count == 1 ? "" : "s";
}

static void print_summary(const struct recording *recording, const char *name)
{
	diagnostics_for_each(tally, &recording->diagnostics)
		diagnostic_warn(tally, name);
	notice("%s: %" PRIu64 " sample%s, %" PRIu64 " cgroup%s, %.2f s: recording %" PRId64 "%s",
	       name, recording->nr_samples, plural(recording->nr_samples), recording->nr_cgroups,
	       plural(recording->nr_cgroups),
	       (double)(recording->end_ns - recording->start_ns) / NSEC_PER_SEC, recording->id,
	       recording->is_complete ? "" : ", incomplete");
}

static int read_all(struct load *load, struct error *err)
{
	SCOPED(progress_end) struct progress progress = progress_begin();
	enum read_status status;

	while ((status = load_read(load, err)) == READ_MORE) {
		struct ingest_progress now = ingest_progress(load->ingest);

		progress_show(&progress, now.bytes, now.total_bytes);
	}
	return status == READ_END ? 0 : -1;
}

static int load_new_file(struct loader *loader, const struct source *source, const char *name,
			 int64_t *twin, struct error *err)
{
	AUTO(load_free) struct load *load = load_begin(loader, source, 0, err);

	if (!load || read_all(load, err) || load_store(load, true, err) ||
	    recording_commit(load->recording, err))
		return -1;
	*twin = load->twin;
	if (!*twin && !loader->options->is_quiet)
		print_summary(load->recording, name);
	return 0;
}

int loader_load(struct loader *loader, const char *path, struct error *err)
{
	const struct source source = { .path = path };
	bool is_stdin = text_equal(path, "-");
	const char *name = is_stdin ? "standard input" : path;
	struct stat status;
	bool can_be_read_twice = !is_stdin && stat(path, &status) == 0 && S_ISREG(status.st_mode);
	int64_t twin = 0;

	loader->is_file_at_fault = false;
	if ((can_be_read_twice && ingest_find_twin(loader->db, &source, &twin, err)) ||
	    (!twin && load_new_file(loader, &source, name, &twin, err)))
		return fail_within(err, "%s", name);
	if (twin && !loader->options->is_quiet)
		notice("%s: already there as recording %" PRId64 "; nothing changed", name, twin);
	return 0;
}
