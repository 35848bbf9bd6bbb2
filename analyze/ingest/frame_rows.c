#include "analyze/ingest/frame_rows.h"

#include <xxhash.h>

#include "base/text.h"

/* What was last learnt about a struct binary. Those with equal descriptions have one row. */
struct binary_use {
	uint64_t asked_at; /* the value of `epoch` then */
	uint32_t number;
};

/* A frame as it is known now. */
struct current_frame {
	struct frame_description description;
	struct named_frame named;
	struct digest digest;
};

/* A new frame that was looked at in the search for an earlier one, and need not be again. */
struct seen_frame {
	uint32_t frame;
	struct current_frame now;
};

struct frame_rows {
	struct recording *recording;
	struct symbols *symbols;
	struct frames *frames;
	struct shared_rows *shared_frames, *shared_symbols;
	struct inserter *frame_rows, *symbol_rows;

	VECTOR(uint32_t) numbers; /* by frame of the recording */
	size_t nr_stored; /* of those */
	VECTOR(struct seen_frame) seen; /* among the rest, in order */
	VECTOR(struct named_frame) named; /* by number */
	uint32_t first_new; /* the first number that no earlier recording has */
	digest_vector digests; /* of the rows from that number on */

	uint64_t epoch; /* counts the times that records may have changed what is known */
	struct map binary_uses; /* by struct binary * */
	struct map binary_numbers; /* by dso, build id, kind and runtime */
	VECTOR(struct binary_summary) binaries; /* by number less one */
	VECTOR(struct digest) binary_digests; /* by number */
	bool has_new_frames; /* since the binaries were stored */
};

struct frame_rows *frame_rows_new(struct recording *recording, struct symbols *symbols,
				  struct frames *frames)
{
	struct frame_rows *rows = NEW(struct frame_rows);
	struct shared_rows *tables = recording->dictionary->tables;

	*rows = (struct frame_rows){
		.recording = recording,
		.symbols = symbols,
		.frames = frames,
		.shared_frames = &tables[SHARED_FRAMES],
		.shared_symbols = &tables[SHARED_SYMBOLS],
		.frame_rows = store_replacer(
			recording->store,
			"_frame (symbol_id, \"offset\", inlined, file, line, frame_id)"),
		.symbol_rows = store_inserter(
			recording->store,
			"_symbol (symbol_id, binary_id, name, kind, function_start, signature)"),
		.first_new = tables[SHARED_FRAMES].len,
		.epoch = 1,
		.binary_uses = MAP_OF(struct binary_use),
		.binary_numbers = MAP_OF(uint32_t),
	};
	vector_add(&rows->binary_digests, binary_digest(NULL, NULL, NULL));
	return rows;
}

void frame_rows_free(struct frame_rows *rows)
{
	if (!rows)
		return;
	vector_release(&rows->numbers);
	vector_release(&rows->seen);
	vector_release(&rows->named);
	vector_release(&rows->digests);
	map_clear(&rows->binary_uses);
	map_clear(&rows->binary_numbers);
	vector_release(&rows->binaries);
	vector_release(&rows->binary_digests);
	free(rows);
}

static uint32_t binary_number(struct frame_rows *rows, struct binary *binary)
{
	if (!binary)
		return 0;

	struct binary_use *use =
		map_get(&rows->binary_uses, &binary, sizeof(struct binary *), NULL);

	if (EXCHANGE(use->asked_at, rows->epoch) == rows->epoch)
		return use->number;

	struct binary_summary summary = symbols_summary(rows->symbols, binary);
	AUTO_FREE char *key = xasprintf("%s %s %s %s", summary.kind, summary.runtime ?: "",
					summary.build_id ?: "", summary.dso);
	uint32_t *number = map_get(&rows->binary_numbers, key, strlen(key), NULL);

	if (!*number) {
		vector_add(&rows->binaries, (struct binary_summary){ .dso = summary.dso,
								     .kind = summary.kind,
								     .build_id = summary.build_id,
								     .runtime = summary.runtime });
		vector_add(&rows->binary_digests,
			   binary_digest(summary.dso, summary.build_id, summary.runtime));
		*number = rows->binaries.len;
		rows->recording->next.binary++;
	}
	use->number = *number;
	return *number;
}

static const char *frame_kind_of(const struct binary_summary *binary)
{
	if (!binary->kind)
		return NULL;
	if (text_equal(binary->kind, "file") || text_equal(binary->kind, "vdso"))
		return "native";
	return text_equal(binary->kind, "jit") ? "jit" : "kernel";
}

/* Two of the bits 1 to 62. It is stored, so its hash has no seed. */
static int64_t signature_of(const char *name)
{
	if (!name || !*name)
		return UNNAMED_SIGNATURE;

	uint64_t hash = XXH3_64bits(name, strlen(name));

	return 2LL << (uint32_t)hash % 62 | 2LL << (hash >> 32) % 62;
}

static struct named_frame name_frame(struct frame_rows *rows, const struct frame_description *frame)
{
	static const struct binary_summary no_binary;
	struct named_frame named = { .binary = binary_number(rows, frame->binary),
				     .signature = signature_of(frame->name) };
	const struct binary_summary *binary =
		named.binary ? &rows->binaries.items[named.binary - 1] : &no_binary;
	struct symbol_content symbol = { rows->binary_digests.items[named.binary], frame->name,
					 frame->kind ?: frame_kind_of(binary), frame->has_start,
					 frame->start };
	bool added;

	named.symbol = shared_rows_get(rows->shared_symbols, symbol_digest(&symbol), &added);
	shared_rows_use(rows->shared_symbols, named.symbol);
	if (added)
		INSERT(rows->symbol_rows, int_cell(rows->shared_symbols->first_id + named.symbol),
		       binary_id_cell(rows->recording, named.binary), text_cell(symbol.name),
		       text_cell(symbol.kind), int_cell_if(symbol.has_start, symbol.start),
		       int_cell(named.signature));
	return named;
}

static struct named_frame *named_at(struct frame_rows *rows, uint32_t number)
{
	while (rows->named.len <= number)
		vector_add(&rows->named, (struct named_frame){ 0 });
	return &rows->named.items[number];
}

static struct current_frame look_at(struct frame_rows *rows, uint32_t frame)
{
	struct current_frame now = { .description = frames_describe(rows->frames, frame) };
	const struct frame_description *is = &now.description;

	now.named = name_frame(rows, is);
	now.digest = frame_digest(&(struct frame_content){
		now.named.symbol, is->has_offset, is->is_inlined, is->offset, is->file, is->line });
	return now;
}

static void insert_frame(struct frame_rows *rows, const struct current_frame *frame, struct cell id)
{
	const struct frame_description *is = &frame->description;
	const struct cell row[] = {
		int_cell(rows->shared_symbols->first_id + frame->named.symbol),
		int_cell_if(is->has_offset, is->offset),
		int_cell(is->is_inlined),
		text_cell(is->file),
		key_cell(is->line),
		id,
	};

	inserter_add(rows->frame_rows, row, ARRAY_SIZE(row));
}

static bool find_earlier(struct frame_rows *rows, uint32_t frame, uint32_t *number)
{
	if (!rows->first_new || !frames_is_settled(rows->frames, frame))
		return false;

	struct current_frame now = look_at(rows, frame);

	if (!numbering_find(&rows->shared_frames->by_digest, now.digest, number)) {
		vector_add(&rows->seen, (struct seen_frame){ frame, now });
		return false;
	}
	*named_at(rows, *number) = now.named;
	return true;
}

const uint32_t *frame_rows_numbers(struct frame_rows *rows)
{
	for (uint32_t count = frames_count(rows->frames); rows->numbers.len < count;) {
		uint32_t number;

		if (!find_earlier(rows, rows->numbers.len, &number))
			number = rows->shared_frames->len++;
		shared_rows_use(rows->shared_frames, number);
		vector_add(&rows->numbers, number);
		rows->has_new_frames = true;
	}
	return rows->numbers.items;
}

const struct named_frame *frame_rows_store(struct frame_rows *rows)
{
	const uint32_t *numbers = frame_rows_numbers(rows);
	size_t next = 0;

	rows->epoch++;
	for (; rows->nr_stored < rows->numbers.len; rows->nr_stored++) {
		uint32_t number = numbers[rows->nr_stored];

		if (number < rows->first_new)
			continue;

		bool is_seen =
			next < rows->seen.len && rows->seen.items[next].frame == rows->nr_stored;
		struct current_frame now =
			is_seen ? rows->seen.items[next++].now : look_at(rows, rows->nr_stored);

		*named_at(rows, number) = now.named;
		vector_add(&rows->digests, now.digest);
		insert_frame(rows, &now, shared_rows_new_id(rows->shared_frames, number));
	}
	rows->seen.len = 0;
	return rows->named.items;
}

bool frame_rows_revise(struct frame_rows *rows)
{
	bool is_renamed = false;

	rows->epoch++;
	rows->has_new_frames = true;
	for (size_t frame = 0; frame < rows->nr_stored; frame++) {
		uint32_t number = rows->numbers.items[frame];
		struct named_frame *named = &rows->named.items[number];

		if (number < rows->first_new || !frames_may_have_changed(rows->frames, frame))
			continue;

		struct current_frame now = look_at(rows, frame);
		struct digest *stored = &rows->digests.items[number - rows->first_new];

		if (memcmp(stored, &now.digest, sizeof(*stored)) == 0)
			continue;
		is_renamed |= named->symbol != now.named.symbol;
		*named = now.named;
		*stored = now.digest;
		insert_frame(rows, &now, int_cell(rows->shared_frames->first_id + number));
	}
	return is_renamed;
}

void frame_rows_store_binaries(struct frame_rows *rows)
{
	struct recording *recording = rows->recording;
	struct inserter *inserter = store_replacer(
		recording->store,
		"binaries (binary_id, recording_id, dso, build_id, kind, symbol_file, remedy, runtime)");

	if (!EXCHANGE(rows->has_new_frames, false))
		return;
	vector_for_each(row, &rows->binaries)
		row->symbol_file = row->remedy = NULL;
	map_for_each(struct binary_use, use, &rows->binary_uses) {
		struct binary *const *binary = map_key(&rows->binary_uses, use);
		struct binary_summary summary = symbols_summary(rows->symbols, *binary);
		struct binary_summary *row = &rows->binaries.items[use->number - 1];

		row->symbol_file = row->symbol_file ?: summary.symbol_file;
		row->remedy = row->remedy ?: summary.remedy;
	}
	vector_for_each(row, &rows->binaries)
		INSERT(inserter, binary_id_cell(recording, row - rows->binaries.items + 1),
		       int_cell(recording->id), text_cell(row->dso), text_cell(row->build_id),
		       text_cell(row->kind), text_cell(row->symbol_file), text_cell(row->remedy),
		       text_cell(row->runtime));
}

void frame_rows_share(struct frame_rows *rows)
{
	struct dictionary *dictionary = rows->recording->dictionary;

	for (uint32_t frame = 0; frame < rows->nr_stored; frame++) {
		uint32_t number = rows->numbers.items[frame];

		if (number >= rows->first_new && !frames_is_settled(rows->frames, frame))
			rows->digests.items[number - rows->first_new] = (struct digest){ 0 };
	}
	dictionary->offered_frames = EXCHANGE(rows->digests, (digest_vector){ 0 });
	dictionary->first_offered = rows->first_new;
}
