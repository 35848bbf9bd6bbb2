#include "analyze/ingest/frames.h"

enum { MAX_INLINE_DEPTH = 64 };

struct frame {
	struct place place;
	struct source_frame source;
	enum frame_role role;
	bool is_inlined;
};

struct frames {
	struct recording *recording;
	struct symbols *symbols;
	bool with_inlines;
	struct map runs; /* by binary, offset and role */
	VECTOR(struct frame) all;

	/* While naming. */
	struct map binary_ids, symbol_ids;
	uint32_t *symbols_by_frame; /* apart from `all`, so that it stays in the cache */
	byte_vector symbol_key;
	struct inserter *symbol_rows;
};

struct frames *frames_new(struct recording *recording, struct symbols *symbols, bool with_inlines)
{
	struct frames *frames = NEW(struct frames);

	frames->recording = recording;
	frames->symbols = symbols;
	frames->with_inlines = with_inlines;
	frames->runs = MAP_OF(struct frame_run);
	frames->binary_ids = frames->symbol_ids = MAP_OF(int64_t);
	return frames;
}

void frames_free(struct frames *frames)
{
	if (!frames)
		return;
	map_clear(&frames->runs);
	vector_release(&frames->all);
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

struct frame_run frames_at(struct frames *frames, struct place place, enum frame_role role)
{
	const uint64_t key[] = { (uintptr_t)place.binary, place.offset, role };
	bool added;
	struct frame_run *run = map_get(&frames->runs, key, sizeof(key), &added);

	if (!added)
		return *run;

	struct source_frame sources[MAX_INLINE_DEPTH];

	sources[0] = (struct source_frame){ 0 };
	*run = (struct frame_run){ frames->all.len, 1 };
	if (frames->with_inlines && place.binary)
		run->count = symbols_source(frames->symbols, step_back(place, role != FRAME_EXACT),
					    sources, ARRAY_SIZE(sources));
	for (uint32_t i = 0; i < run->count; i++)
		vector_add(&frames->all, (struct frame){ place, sources[i], .role = role,
							 .is_inlined = i + 1 < run->count });
	frames->recording->next.frame += run->count;
	return *run;
}

static const char *name_of(struct frames *frames, const struct frame *frame)
{
	if (frame->role == FRAME_CUT)
		return "[truncated]";
	if (frame->is_inlined || !frame->place.binary)
		return frame->source.function;
	/*
	 * Not so in the kernel: an interrupt may come at a function's first byte, whereas the
	 * padding after a last call still has the caller's name.
	 */
	return symbols_name(frames->symbols, step_back(frame->place, frame->role == FRAME_RETURN));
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

static int64_t symbol_id_of(struct frames *frames, const struct frame *frame)
{
	struct recording *recording = frames->recording;
	int64_t binary_id = binary_id_of(frames, frame->place.binary);
	const char *name = name_of(frames, frame) ?: "";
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

void frames_finish(struct frames *frames)
{
	struct recording *recording = frames->recording;
	struct inserter *rows = store_inserter(
		recording->store, "_frame (symbol_id, \"offset\", file, line, inlined)");

	frames->symbol_rows = store_inserter(recording->store,
					     "_symbol (symbol_id, recording_id, binary_id, name)");
	frames->symbols_by_frame = xcalloc(frames->all.len, sizeof(uint32_t));
	vector_for_each(frame, &frames->all) {
		int64_t symbol_id = symbol_id_of(frames, frame);

		frames->symbols_by_frame[frame - frames->all.items] =
			symbol_id - recording->first.symbol;
		INSERT(rows, int_cell(symbol_id),
		       int_cell_if(frame->role != FRAME_CUT, frame->place.offset),
		       text_cell(frame->source.file), key_cell(frame->source.line),
		       int_cell(frame->is_inlined));
	}
	store_binaries(frames);
}

uint32_t frames_symbol(const struct frames *frames, uint32_t frame)
{
	return frames->symbols_by_frame[frame];
}
