#include "analyze/ingest/frames.h"

#include "base/numbering.h"

enum { MAX_INLINE_DEPTH = 64 };

/* A place as a stack leads through it. */
struct site {
	struct place place;
	enum frame_role role;
};

struct frames {
	struct recording *recording;
	struct symbols *symbols;
	bool with_inlines;
	struct numbering numbers; /* of the sites */
	VECTOR(struct site) sites;
	/* Only with inlines. Without them, each site is one frame. */
	VECTOR(struct frame_run) runs; /* by site */
	VECTOR(struct source_frame) sources; /* by frame */

	/* While naming. */
	struct map binary_ids, symbol_ids;
	uint32_t *symbols_by_frame;
	byte_vector symbol_key;
	struct inserter *symbol_rows;
};

struct frames *frames_new(struct recording *recording, struct symbols *symbols, bool with_inlines)
{
	struct frames *frames = NEW(struct frames);

	frames->recording = recording;
	frames->symbols = symbols;
	frames->with_inlines = with_inlines;
	frames->binary_ids = frames->symbol_ids = MAP_OF(int64_t);
	return frames;
}

void frames_free(struct frames *frames)
{
	if (!frames)
		return;
	numbering_release(&frames->numbers);
	vector_release(&frames->sites);
	vector_release(&frames->runs);
	vector_release(&frames->sources);
	map_clear(&frames->binary_ids);
	map_clear(&frames->symbol_ids);
	vector_release(&frames->symbol_key);
	free(frames->symbols_by_frame);
	free(frames);
}

/* A call may be the last instruction of a function, so look at the call, not at what follows it. */
static struct place step_back(struct place place, bool is_return)
{
	place.offset -= is_return && place.offset;
	return place;
}

void frames_expect(const struct frames *frames, struct frame_query *query)
{
	/* A binary is aligned, which leaves room for the role. */
	const uint64_t site[] = { (uintptr_t)query->place.binary | query->role,
				  query->place.offset };

	query->key = digest_of(site, sizeof(site), 0);
	numbering_prefetch(&frames->numbers, query->key);
}

static void add_inlines(struct frames *frames, const struct site *site)
{
	struct frame_run run = { frames->sources.len, 1 };
	struct source_frame sources[MAX_INLINE_DEPTH];

	sources[0] = (struct source_frame){ 0 };
	if (site->place.binary)
		run.count = symbols_source(frames->symbols,
					   step_back(site->place, site->role != FRAME_EXACT),
					   sources, ARRAY_SIZE(sources));
	vector_append(&frames->sources, sources, run.count);
	vector_add(&frames->runs, run);
}

static struct frame_run run_of(const struct frames *frames, uint32_t site)
{
	return frames->with_inlines ? frames->runs.items[site] : (struct frame_run){ site, 1 };
}

struct frame_run frames_get(struct frames *frames, const struct frame_query *query)
{
	bool added;
	uint32_t number = numbering_get(&frames->numbers, query->key, &added);

	if (added) {
		const struct site *site =
			vector_add(&frames->sites, (struct site){ query->place, query->role });

		if (frames->with_inlines)
			add_inlines(frames, site);
		frames->recording->next.frame += run_of(frames, number).count;
	}
	return run_of(frames, number);
}

static const char *name_of(struct frames *frames, const struct site *site,
			   const struct source_frame *source, bool is_inlined)
{
	if (site->role == FRAME_CUT)
		return "[truncated]";
	if (is_inlined || !site->place.binary)
		return source->function;
	/*
	 * Not so in the kernel: an interrupt may come at a function's first byte, whereas the
	 * padding after a last call still has the caller's name.
	 */
	return symbols_name(frames->symbols, step_back(site->place, site->role == FRAME_RETURN));
}

static int64_t binary_id_of(struct frames *frames, struct binary *binary)
{
	if (!binary)
		return 0;

	int64_t *id = map_get(&frames->binary_ids, &binary, sizeof(struct binary *), NULL);

	if (!*id)
		*id = frames->recording->next.binary++;
	return *id;
}

static int64_t symbol_id_of(struct frames *frames, struct binary *binary, const char *name)
{
	struct recording *recording = frames->recording;
	int64_t binary_id = binary_id_of(frames, binary);
	byte_vector *key = &frames->symbol_key;

	key->len = 0;
	vector_append(key, &binary_id, sizeof(binary_id));
	vector_append(key, name, strlen(name));

	int64_t *id = map_get(&frames->symbol_ids, key->items, key->len, NULL);

	if (!*id) {
		*id = recording->next.symbol++;
		INSERT(frames->symbol_rows, int_cell(*id), int_cell(recording->id),
		       key_cell(binary_id), text_cell(name));
	}
	return *id;
}

static void store_binaries(struct frames *frames)
{
	struct inserter *rows = store_inserter(
		frames->recording->store,
		"binaries (binary_id, recording_id, dso, build_id, kind, symbol_file, remedy)");

	map_for_each(int64_t, id, &frames->binary_ids) {
		struct binary *const *binary = map_key(&frames->binary_ids, id);
		struct binary_summary summary = symbols_summary(frames->symbols, *binary);

		INSERT(rows, int_cell(*id), int_cell(frames->recording->id), text_cell(summary.dso),
		       text_cell(summary.build_id), text_cell(summary.kind),
		       text_cell(summary.symbol_file), text_cell(summary.remedy));
	}
}

static void store_frames(struct frames *frames, struct inserter *rows, uint32_t number)
{
	static const struct source_frame no_source;
	const struct site *site = &frames->sites.items[number];
	struct frame_run run = run_of(frames, number);
	bool has_sources =
		frames->with_inlines && symbols_source_stands(frames->symbols, site->place.binary);

	for (uint32_t frame = run.first; frame < run.first + run.count; frame++) {
		const struct source_frame *source =
			has_sources ? &frames->sources.items[frame] : &no_source;
		bool is_inlined = frame + 1 < run.first + run.count;
		int64_t symbol_id = symbol_id_of(frames, site->place.binary,
						 name_of(frames, site, source, is_inlined) ?: "");

		frames->symbols_by_frame[frame] = symbol_id - frames->recording->first.symbol;
		INSERT(rows, int_cell(symbol_id),
		       int_cell_if(site->role != FRAME_CUT, site->place.offset),
		       int_cell(is_inlined), text_cell(source->file), key_cell(source->line));
	}
}

void frames_finish(struct frames *frames)
{
	struct recording *recording = frames->recording;
	struct inserter *rows = store_inserter(
		recording->store, "_frame (symbol_id, \"offset\", inlined, file, line)");

	frames->symbol_rows = store_inserter(recording->store,
					     "_symbol (symbol_id, recording_id, binary_id, name)");
	frames->symbols_by_frame =
		xcalloc(recording->next.frame - recording->first.frame, sizeof(uint32_t));
	for (size_t i = 0; i < frames->sites.len; i++)
		store_frames(frames, rows, i);
	store_binaries(frames);
}

uint32_t frames_symbol(const struct frames *frames, uint32_t frame)
{
	return frames->symbols_by_frame[frame];
}
