#include "analyze/symbols/runtime_code.h"

#include "base/map.h"
#include "perfdata/runtime_notes.h"

/* A note waits for its sample while that is put into time order, for two rounds at the most. */
enum { MAX_WAITING = 1 << 19 };

struct runtime_code {
	struct map texts;
	struct map functions; /* of struct runtime_site without a line, by the file's id */
	struct map frame_numbers, site_numbers; /* of uint32_t; by the file's id, and by the site */
	VECTOR(struct runtime_frame) frames;
	VECTOR(struct runtime_site) sites;
	struct map waiting, waiting_before; /* of stacks, by tid and time */
};

struct runtime_code *runtime_code_new(void)
{
	struct runtime_code *code = NEW(struct runtime_code);

	code->texts = MAP_OF(char);
	code->functions = MAP_OF(struct runtime_site);
	code->frame_numbers = code->site_numbers = MAP_OF(uint32_t);
	code->waiting = code->waiting_before = MAP_OF(uint32_t);
	vector_add(&code->frames, (struct runtime_frame){ 0 });
	vector_add(&code->sites, (struct runtime_site){ 0 });
	return code;
}

void runtime_code_free(struct runtime_code *code)
{
	if (!code)
		return;
	map_clear(&code->texts);
	map_clear(&code->functions);
	map_clear(&code->frame_numbers);
	map_clear(&code->site_numbers);
	map_clear(&code->waiting);
	map_clear(&code->waiting_before);
	vector_release(&code->frames);
	vector_release(&code->sites);
	free(code);
}

static int add_function(struct runtime_code *code, const struct note *note, struct error *cause)
{
	const char *kind = note_text(note, "kind"), *name = note_text(note, "name");
	const char *dso = note_text(note, "dso"), *file = note_text(note, "file");

	if (!kind || !name || !dso)
		return fail(cause, "a note about a function lacks its kind, its name or its dso");
	*(struct runtime_site *)map_get_u64(&code->functions, note_number(note, "id"), NULL) =
		(struct runtime_site){ map_intern(&code->texts, kind),
				       map_intern(&code->texts, name),
				       map_intern(&code->texts, dso),
				       file ? map_intern(&code->texts, file) : NULL, 0 };
	return 0;
}

static uint32_t site_number(struct runtime_code *code, struct runtime_site site, uint32_t line)
{
	bool added;

	site.line = line;

	uint32_t *number = map_get(&code->site_numbers, &site, sizeof(site), &added);

	if (added) {
		*number = code->sites.len;
		vector_add(&code->sites, site);
	}
	return *number;
}

/* Returns the stack that ends in this entry, or 0 if the entry is unsound. */
static uint32_t add_frame(struct runtime_code *code, uint32_t caller, struct cursor entry)
{
	const struct runtime_site *function =
		map_find_u64(&code->functions, cursor_u32(&entry, "a function"));
	uint32_t line = cursor_u32(&entry, "a line"), position = cursor_u32(&entry, "a position");
	struct runtime_frame outer = code->frames.items[caller];

	if (!function || cursor_failed(&entry) || position < outer.position ||
	    outer.depth == MAX_RUNTIME_FRAMES || code->frames.len == UINT32_MAX)
		return 0;
	vector_add(&code->frames,
		   (struct runtime_frame){ caller, position, site_number(code, *function, line),
					   outer.depth + 1 });
	return code->frames.len - 1;
}

static void await_sample(struct runtime_code *code, uint32_t tid, uint64_t time_ns, uint32_t stack)
{
	const uint64_t key[] = { tid, time_ns };

	if (code->waiting.len == MAX_WAITING) {
		map_clear(&code->waiting_before);
		code->waiting_before = EXCHANGE(code->waiting, MAP_OF(uint32_t));
	}
	*(uint32_t *)map_get(&code->waiting, key, sizeof(key), NULL) = stack;
}

static int add_stack(struct runtime_code *code, const struct note *note, struct error *cause)
{
	struct cursor body = note->body;
	uint32_t tid = cursor_u32(&body, "the thread"),
		 known = cursor_u32(&body, "the known frame");
	uint32_t id = cursor_u32(&body, "the first id"),
		 size = cursor_u32(&body, "an entry's size");
	const uint32_t *number = map_find_u64(&code->frame_numbers, known);
	uint32_t stack = known && number ? *number : 0;
	bool is_sound = !known || stack;

	if (cursor_check(&body, cause))
		return -1;
	/* The ids of an unsound note lose their earlier meaning too. */
	while (size >= sizeof(struct runtime_frame_entry) && cursor_left(&body)) {
		struct cursor entry = cursor_narrow(&body, size, "a frame");

		stack = is_sound ? add_frame(code, stack, entry) : 0;
		is_sound = stack;
		*(uint32_t *)map_get_u64(&code->frame_numbers, id++, NULL) = stack;
	}
	if (!stack || cursor_left(&body))
		return fail(
			cause,
			"a note about Python or Java frames refers to frames that the file lacks");
	await_sample(code, tid, note->header.time_ns, stack);
	return 0;
}

int runtime_code_add_note(struct runtime_code *code, const struct note *note, struct error *cause)
{
	return note->header.type == NOTE_RUNTIME_FUNCTION ? add_function(code, note, cause) :
							    add_stack(code, note, cause);
}

uint32_t runtime_code_stack(const struct runtime_code *code, uint32_t tid, uint64_t time_ns)
{
	const uint64_t key[] = { tid, time_ns };

	if (!code->waiting.len)
		return 0;

	const uint32_t *stack = map_find(&code->waiting, key, sizeof(key)) ?:
					map_find(&code->waiting_before, key, sizeof(key));

	return stack ? *stack : 0;
}

struct runtime_frame runtime_code_frame(const struct runtime_code *code, uint32_t stack)
{
	return code->frames.items[stack];
}

struct runtime_site runtime_code_site(const struct runtime_code *code, uint32_t site)
{
	return code->sites.items[site];
}
