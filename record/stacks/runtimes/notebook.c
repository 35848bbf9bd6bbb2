#include "record/stacks/runtimes/notebook.h"

#include "base/numbering.h"
#include "perfdata/runtime_notes.h"

/* Past these, the notebook forgets what the file has, and so writes it again. */
enum { MAX_KNOWN_FRAMES = 1 << 16, MAX_KNOWN_FUNCTIONS = 1 << 15 };
/* Of the overlays of sleeps. Those that were used in the last few intervals are kept longer. */
enum { TIDY_KEPT_FRAMES = 1 << 18, MAX_KEPT_FRAMES = 1 << 20, KEPT_INTERVALS = 4 };

struct kept_overlay {
	struct overlay overlay;
	uint64_t used_interval;
};

struct notebook {
	struct diagnostics *diagnostics;
	struct writer *writer;
	struct map function_ids; /* of uint32_t */
	struct numbering frame_numbers; /* each is the frame's id less one */
	VECTOR(struct digest) keys; /* of `placed`, from the root */
	struct map kept; /* of struct kept_overlay, by word */
	size_t nr_kept_frames;
	uint64_t interval;
	placed_frames placed;
	byte_vector body;
};

struct notebook *notebook_new(struct diagnostics *diagnostics)
{
	struct notebook *notebook = NEW(struct notebook);

	notebook->diagnostics = diagnostics;
	notebook->function_ids = MAP_OF(uint32_t);
	notebook->kept = MAP_OF(struct kept_overlay);
	return notebook;
}

static void forget_ids(struct notebook *notebook)
{
	map_clear(&notebook->function_ids);
	numbering_release(&notebook->frame_numbers);
}

void notebook_free(struct notebook *notebook)
{
	if (!notebook)
		return;
	forget_ids(notebook);
	map_for_each(struct kept_overlay, kept, &notebook->kept)
		overlay_release(&kept->overlay);
	map_clear(&notebook->kept);
	vector_release(&notebook->keys);
	vector_release(&notebook->placed);
	vector_release(&notebook->body);
	free(notebook);
}

void notebook_begin_file(struct notebook *notebook, struct writer *writer)
{
	notebook->writer = writer;
	forget_ids(notebook);
}

static uint32_t function_id(struct notebook *notebook, const struct function *function,
			    uint64_t time_ns)
{
	uint32_t *id = map_get_u64(&notebook->function_ids, function->hash, NULL);

	if (!*id) {
		SCOPED(vector_release) byte_vector pairs = { 0 };

		*id = notebook->function_ids.len;
		note_add_number(&pairs, "id", *id);
		note_add_text(&pairs, "kind", function->family->kind);
		note_add_text(&pairs, "dso",
			      function->family->dso   ?:
				      *function->file ? function->file :
							"[unknown]");
		note_add_text(&pairs, "name", function->name);
		note_add_text(&pairs, "file", *function->file ? function->file : NULL);
		writer_note_compressed(notebook->writer, NOTE_RUNTIME_FUNCTION, time_ns,
				       pairs.items, pairs.len);
	}
	return *id;
}

/* A key covers the frame's callers too. It needs none of their ids, so the cache misses overlap. */
static void make_keys(struct notebook *notebook, const struct native_stack *native)
{
	struct digest key = { 0 };

	notebook->keys.len = 0;
	for (size_t i = notebook->placed.len; i--;) {
		const struct overlay_frame *frame = &notebook->placed.items[i];
		const uint64_t facts[] = { key.low, key.high, frame->function->hash,
					   (uint64_t)frame->line << 32 |
						   (native->len - frame->place) };

		key = digest_of(facts, sizeof(facts), 0);
		numbering_prefetch(&notebook->frame_numbers, key);
		vector_add(&notebook->keys, key);
	}
}

/* The frames form a tree from the root, so a note has only those that the file lacks. */
static void write_placed(struct notebook *notebook, const struct native_stack *native)
{
	struct runtime_stack_head head = { native->tid, 0, notebook->frame_numbers.len + 1,
					   sizeof(struct runtime_frame_entry) };
	const struct overlay_frame *frame = notebook->placed.items + notebook->placed.len;
	byte_vector *body = &notebook->body;

	make_keys(notebook, native);
	vector_reserve(body, sizeof(head));
	body->len = sizeof(head);
	vector_for_each(key, &notebook->keys) {
		bool is_new;
		uint32_t id = numbering_get(&notebook->frame_numbers, *key, &is_new) + 1;

		frame--;
		if (!is_new) {
			head.known_frame = id;
			continue;
		}

		struct runtime_frame_entry entry = { function_id(notebook, frame->function,
								 native->time_ns),
						     frame->line, native->len - frame->place };

		vector_append(body, &entry, sizeof(entry));
	}
	memcpy(body->items, &head, sizeof(head));
	writer_note_compressed(notebook->writer, NOTE_RUNTIME_STACK, native->time_ns, body->items,
			       body->len);
}

void notebook_write(struct notebook *notebook, const struct overlay *overlay,
		    const struct native_stack *native)
{
	if (!overlay->frames.len)
		return;
	if (!overlay_place(overlay, native, &notebook->placed)) {
		diagnose(
			notebook->diagnostics, "runtime_frames_unmatched", AFFECTS_NOTHING, 1,
			"these stacks have native frames only, because the interpreter's own frames did not match them");
		return;
	}
	if (notebook->placed.len > MAX_RUNTIME_FRAMES) {
		diagnose(notebook->diagnostics, "runtime_frames_too_deep", AFFECTS_SYMBOLS, 1,
			 "only the innermost %d Java or Python frames of these stacks have names",
			 MAX_RUNTIME_FRAMES);
		notebook->placed.len = MAX_RUNTIME_FRAMES;
	}
	if (notebook->frame_numbers.len > MAX_KNOWN_FRAMES ||
	    notebook->function_ids.len > MAX_KNOWN_FUNCTIONS)
		forget_ids(notebook);
	if (notebook->placed.len)
		write_placed(notebook, native);
}

void notebook_keep(struct notebook *notebook, uint64_t word, struct overlay *overlay)
{
	if (notebook->nr_kept_frames < MAX_KEPT_FRAMES) {
		bool added;
		struct kept_overlay *kept = map_get_u64(&notebook->kept, word, &added);

		if (added) {
			notebook->nr_kept_frames += overlay->frames.len + 1;
			kept->overlay = EXCHANGE(*overlay, (struct overlay){ 0 });
		}
		kept->used_interval = notebook->interval;
	}
	overlay_release(overlay);
}

const struct overlay *notebook_kept(struct notebook *notebook, uint64_t word)
{
	struct kept_overlay *kept = word ? map_find_u64(&notebook->kept, word) : NULL;

	if (!kept)
		return NULL;
	kept->used_interval = notebook->interval;
	return &kept->overlay;
}

bool notebook_tidy(struct notebook *notebook)
{
	if (++notebook->interval % KEPT_INTERVALS || notebook->nr_kept_frames < TIDY_KEPT_FRAMES)
		return false;

	struct map before = EXCHANGE(notebook->kept, MAP_OF(struct kept_overlay));

	map_for_each(struct kept_overlay, kept, &before) {
		if (notebook->interval - kept->used_interval <= KEPT_INTERVALS) {
			memcpy(map_get(&notebook->kept, map_key(&before, kept), sizeof(uint64_t),
				       NULL),
			       kept, sizeof(*kept));
		} else {
			notebook->nr_kept_frames -= kept->overlay.frames.len + 1;
			overlay_release(&kept->overlay);
		}
	}
	map_clear(&before);
	return true;
}
