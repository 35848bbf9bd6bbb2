#include "record/collect/jit_index.h"

#include <sys/param.h>

#include "jit/map_file.h"

enum {
	PIECE_SIZE = 256 << 10,
	RECORDS_PER_PIECE = 512,
	MAX_RUN_LEN = 2 * MAX_JIT_NAME,
	GOOD_RUN_LEN = 2048,
	MAX_RUN_SPAN = 32 << 10, /* of addresses */
	MAX_RUNS_READ = 1024, /* for one address */
};

void jit_index_release(struct jit_index *index)
{
	jit_claims_release(&index->claims);
	vector_release(&index->runs);
	*index = (struct jit_index){ 0 };
}

static void add_run(struct jit_index *index, struct jit_claim claim, struct jit_run run)
{
	claim.tag = index->runs.len;
	vector_add(&index->runs, run);
	jit_claims_add(&index->claims, claim);
}

/* Only "START SIZE NAME" is passed on, whatever else a link may have put under the map's name. */
static bool next_entry(struct lines *lines, const char *text, uint64_t order,
		       struct jit_entry *entry)
{
	for (;;) {
		size_t offset = lines->next - text;
		struct line line;
		uint32_t size;

		if (!lines_next(lines, &line))
			return false;
		if (!jit_map_take_range(&line, &entry->start, &size))
			continue;
		entry->size = size;
		entry->order = order + offset;
		entry->name = line.end - line.next < MAX_JIT_NAME ? line.next : "";
		return true;
	}
}

static void index_lines(struct jit_index *index, const struct stretch *stretch, char *text,
			size_t size, jit_visitor *visit, void *context)
{
	struct lines lines = lines_of(text, size);
	struct jit_entry entry = { .after_ns = stretch->after_ns, .by_ns = stretch->by_ns };
	struct jit_claim span = { .after_ns = stretch->after_ns, .by_ns = stretch->by_ns };
	struct jit_run run = { 0 };

	while (next_entry(&lines, text, index->edition + index->offset, &entry)) {
		uint64_t offset = entry.order - index->edition,
			 end = index->offset + (lines.next - text);
		uint64_t low = MIN(span.start, entry.start);
		uint64_t high = MAX(span.start + span.size, entry.start + entry.size);

		visit(context, &entry);
		if (!run.len || high - low > MAX_RUN_SPAN || end - run.offset > GOOD_RUN_LEN) {
			if (run.len)
				add_run(index, span, run);
			run = (struct jit_run){ offset, entry.order, 0 };
			low = entry.start;
			high = entry.start + entry.size;
		}
		span.start = low;
		span.size = high - low;
		run.len = MIN(end - run.offset, MAX_RUN_LEN);
	}
	if (run.len)
		add_run(index, span, run);
}

/* These two return whether the stretch has more. */
static bool read_map(struct jit_index *index, const struct jit_file *file, jit_visitor *visit,
		     void *context)
{
	const struct stretch *stretch = file->stretches.items;
	char text[PIECE_SIZE + 1];
	ssize_t got =
		pread(file->fd, text, MIN(stretch->end - index->offset, PIECE_SIZE), index->offset);
	const char *last_end = got > 0 ? memrchr(text, '\n', got) : NULL;

	if (last_end) {
		size_t size = last_end + 1 - text;

		text[size] = '\0';
		index_lines(index, stretch, text, size, visit, context);
		index->offset += size;
	} else if (got == PIECE_SIZE) {
		index->offset += got;
	}
	return got == PIECE_SIZE;
}

static uint64_t name_offset_at(const struct jit_index *index, uint64_t address)
{
	struct jit_walk walk = jit_walk_at(&index->claims, address);
	const struct jit_claim *claim = jit_walk_next(&walk);

	return claim ? index->runs.items[claim->tag].offset : 0;
}

static bool visit_record(const struct jit_file *file, const struct jit_claim *claim,
			 const struct jit_run *run, jit_visitor *visit, void *context)
{
	char name[MAX_JIT_NAME];
	bool has_name = run->offset && jit_read_name(file->fd, run->offset, name);

	return visit(context,
		     &(struct jit_entry){ claim->start, claim->size, run->order, claim->after_ns,
					  claim->by_ns, has_name ? name : "" });
}

static bool read_dump(struct jit_index *index, const struct jit_file *file, jit_visitor *visit,
		      void *context)
{
	const struct stretch *stretch = file->stretches.items;
	struct jit_dump_code code;

	for (int i = 0; i < RECORDS_PER_PIECE; i++) {
		if (!jit_dump_next(&index->dump, file->fd, stretch->end, &code))
			return false;
		if (!code.size)
			continue;

		/* Runtimes buffer their dumps, so without a time a record may be of any age. */
		struct jit_claim claim = { code.start, 0, stretch->by_ns, code.size, 0 };
		struct jit_run run = { code.name_offset ?: name_offset_at(index, code.old_start),
				       index->dump.offset, 0 };

		if (index->dump.has_monotonic_times && code.time_ns <= stretch->by_ns &&
		    code.time_ns >= file->born_ns)
			claim.after_ns = claim.by_ns = code.time_ns;
		add_run(index, claim, run);
		visit_record(file, &claim, &run, visit, context);
	}
	return true;
}

void jit_index_read(struct jit_index *index, struct jit_file *file, jit_visitor *visit,
		    void *context)
{
	if (index->edition != file->edition) {
		jit_index_release(index);
		index->edition = file->edition;
		index->offset = file->start;
	}
	if ((file->is_dump ? read_dump : read_map)(index, file, visit, context))
		return;
	file->stretches.len--;
	memmove(file->stretches.items, file->stretches.items + 1,
		file->stretches.len * sizeof(struct stretch));
}

static bool visit_lines(const struct jit_file *file, const struct jit_claim *span,
			const struct jit_run *run, uint64_t address, jit_visitor *visit,
			void *context)
{
	char text[MAX_RUN_LEN + 1];
	ssize_t got = pread(file->fd, text, run->len, run->offset);
	struct jit_entry entry = { .after_ns = span->after_ns, .by_ns = span->by_ns };
	SCOPED(vector_release) VECTOR(struct jit_entry) found = { 0 };

	if (got != run->len)
		return false;
	text[got] = '\0';

	struct lines lines = lines_of(text, got);

	while (next_entry(&lines, text, run->order, &entry))
		if (address - entry.start < entry.size)
			vector_add(&found, entry);
	while (found.len)
		if (!visit(context, &found.items[--found.len]))
			return false;
	return true;
}

bool jit_index_find(const struct jit_index *index, const struct jit_file *file, uint64_t address,
		    jit_visitor *visit, void *context)
{
	struct jit_walk walk = jit_walk_at(&index->claims, address);
	int nr_read = 0;

	if (index->edition != file->edition)
		return true;
	for (const struct jit_claim *claim; (claim = jit_walk_next(&walk));) {
		const struct jit_run *run = &index->runs.items[claim->tag];

		if (++nr_read > MAX_RUNS_READ)
			return false;
		if (run->len ? !visit_lines(file, claim, run, address, visit, context) :
			       !visit_record(file, claim, run, visit, context))
			return true;
	}
	return !walk.gave_up;
}
