#include "record/stacks/runtimes/python_codes.h"

#include "base/cursor.h"
#include "base/text.h"

static const struct function_family python_function = { "python", NULL };
static const struct function_family python_mark = { "python", "[python]" };

enum { MAX_SET_SIZE = 6 << 20, CODE_OVERHEAD = 160, FINGERPRINT_SIZE = 56 };

/* 3.11 and 3.12 link a struct for the loop's first frame a little before they fill it in. */
enum { CFRAME_SETUP_SIZE = 256 };

struct line_range {
	uint32_t end; /* a byte offset in the bytecode */
	uint32_t line; /* or 0 */
};

struct python_code {
	struct function *function; /* NULL for a helper that tracebacks leave out too */
	uint32_t first_line;
	VECTOR(struct line_range) lines;
};

struct python_codes python_codes_empty(void)
{
	struct python_code_set empty = { MAP_OF(struct python_code *), MAP_OF(struct python_code),
					 0 };

	return (struct python_codes){ empty, empty };
}

void python_codes_age(struct python_codes *codes)
{
	struct python_code_set *older = &codes->older;

	map_for_each(struct python_code, code, &older->by_content) {
		function_put(code->function);
		vector_release(&code->lines);
	}
	map_clear(&older->by_content);
	map_clear(&older->by_fingerprint);
	older->size = 0;
	*older = EXCHANGE(codes->newer, *older);
}

void python_codes_clear(struct python_codes *codes)
{
	python_codes_age(codes);
	python_codes_age(codes);
}

bool python_codes_are_full(const struct python_codes *codes)
{
	return codes->newer.size > MAX_SET_SIZE;
}

static const struct python_code *find_code(const struct python_codes *codes, uint64_t fingerprint)
{
	struct python_code **code = map_find_u64(&codes->newer.by_fingerprint, fingerprint) ?:
					    map_find_u64(&codes->older.by_fingerprint, fingerprint);

	return code ? *code : NULL;
}

bool python_codes_have(const struct python_codes *codes, uint64_t fingerprint)
{
	return find_code(codes, fingerprint);
}

static void add_range(struct python_code *code, uint32_t size, uint32_t line)
{
	size_t count = code->lines.len;
	struct line_range range = { (count ? code->lines.items[count - 1].end : 0) + size, line };

	if (count && code->lines.items[count - 1].line == line)
		code->lines.items[count - 1] = range;
	else if (size)
		vector_add(&code->lines, range);
}

/* Up to 3.9, a pair says how far the position and then the line advance. */
static void decode_lnotab(struct python_code *code, struct cursor *table, bool is_whole)
{
	uint32_t line = code->first_line;

	while (cursor_left(table) >= 2) {
		add_range(code, cursor_u8(table, "a size"), line);
		line += (int8_t)cursor_u8(table, "a step");
	}
	if (is_whole)
		add_range(code, INT32_MAX, line);
}

/* In 3.10, a pair is the size of a range and the step to its line. */
static void decode_pairs(struct python_code *code, struct cursor *table)
{
	uint32_t line = code->first_line;

	while (cursor_left(table) >= 2) {
		uint8_t size = cursor_u8(table, "a size");
		int8_t step = cursor_u8(table, "a step");

		line += step == INT8_MIN ? 0 : step;
		add_range(code, size, step == INT8_MIN ? 0 : line);
	}
}

/* Six bits a byte, lowest first. The lowest bit of the number is its sign. */
static int32_t signed_varint(struct cursor *table)
{
	uint32_t value = 0;

	for (int shift = 0; shift < 32; shift += 6) {
		uint8_t byte = cursor_u8(table, "a step");

		value |= (uint32_t)(byte & 63) << shift;
		if (!(byte & 64))
			break;
	}
	return value & 1 ? -(int32_t)(value >> 1) : (int32_t)(value >> 1);
}

/* From 3.11, an entry's first byte is 1FFFFSSS: its form, and its size in code units less 1. */
static void decode_locations(struct python_code *code, struct cursor *table)
{
	enum { SAME_LINE = 10, NO_COLUMNS = 13, LONG_FORM = 14, NO_LINE = 15 };
	uint32_t line = code->first_line;

	while (cursor_left(table)) {
		uint8_t head = cursor_u8(table, "an entry"), form = head >> 3 & 15;

		if (!(head & 128))
			continue; /* columns */
		if (form == NO_COLUMNS || form == LONG_FORM)
			line += signed_varint(table);
		else if (form > SAME_LINE && form < NO_COLUMNS)
			line += form - SAME_LINE;
		if (!cursor_failed(table))
			add_range(code, 2 * ((head & 7) + 1), form == NO_LINE ? 0 : line);
	}
}

static uint32_t line_at(const struct python_code *code, int32_t position)
{
	size_t low = 0, high = code->lines.len;

	if (position < 0)
		return code->first_line;
	while (low < high) {
		size_t middle = (low + high) / 2;

		if (code->lines.items[middle].end <= (uint32_t)position)
			low = middle + 1;
		else
			high = middle;
	}
	return low < code->lines.len ? code->lines.items[low].line : 0;
}

/* Python stores a byte of a path that is no UTF-8 as one of these. */
static bool is_escaped_byte(uint32_t character)
{
	return character >= 0xdc80 && character <= 0xdcff;
}

static char *put_utf8(char *next, uint32_t character)
{
	if (character < 0x80 || is_escaped_byte(character)) {
		*next++ = character;
		return next;
	}

	int more = character < 0x800 ? 1 : character < 0x10000 ? 2 : 3;

	*next++ = 0xff80 >> more | (character >> 6 * more & 0x3f >> more);
	while (more--)
		*next++ = 0x80 | (character >> 6 * more & 0x3f);
	return next;
}

static char *read_text(struct cursor *message, struct python_text form)
{
	struct cursor characters = cursor_narrow(message, form.size, "a text");
	char *text = xcalloc(2 * cursor_left(&characters) + 5, 1), *next = text;

	while (cursor_left(&characters))
		next = put_utf8(next, form.char_size == 4 ? cursor_u32(&characters, "a character") :
				      form.char_size == 2 ? cursor_u16(&characters, "a character") :
							    cursor_u8(&characters, "a character"));
	return text;
}

/* Returns roughly the bytes that it takes. */
static size_t decode_code(struct python_code *code, const struct python_code_message *head,
			  struct cursor rest)
{
	AUTO_FREE char *name = read_text(&rest, head->name);
	AUTO_FREE char *file = read_text(&rest, head->file);

	/* From 3.13, this frame checks what a class's __init__ returns. */
	if (!text_equal(name, "__init__") || !text_equal(file, "__init__"))
		code->function = function_new(&python_function, *name ? name : "<unnamed>", file);
	code->first_line = head->first_line;
	if (head->minor_version < 10)
		decode_lnotab(code, &rest, head->lines_size < MAX_LINE_TABLE);
	else if (head->minor_version == 10)
		decode_pairs(code, &rest);
	else
		decode_locations(code, &rest);
	return CODE_OVERHEAD + strlen(name) + strlen(file) +
	       code->lines.cap * sizeof(struct line_range);
}

void python_codes_add(struct python_codes *codes, const void *message, size_t size)
{
	const size_t content_at = offsetof(struct python_code_message, name);
	struct python_code_set *set = &codes->newer;
	struct cursor rest = cursor_over(message, size, false);
	const struct python_code_message *head = cursor_bytes(&rest, sizeof(*head), "the head");
	bool added = false;
	struct python_code **code =
		head ? map_get_u64(&set->by_fingerprint, head->fingerprint, &added) : NULL;

	if (!added)
		return;

	struct digest content = digest_of((const char *)message + content_at, size - content_at,
					  head->minor_version);

	*code = map_get(&set->by_content, &content, sizeof(content), &added);
	set->size += FINGERPRINT_SIZE + (added ? decode_code(*code, head, rest) : 0);
}

bool python_codes_resolve(const struct python_codes *codes,
			  const struct python_stack_message *stack, struct overlay *overlay)
{
	const struct python_frame *frames = (const void *)(stack + 1);
	const struct python_code *found[MAX_PYTHON_FRAMES];
	bool has_cframe = stack->minor_version == 11 || stack->minor_version == 12;

	if (stack->outcome == PYTHON_UNREADABLE || stack->nr_frames > ARRAY_SIZE(found))
		return false;
	/* A loop of its own, so that the cache misses overlap. */
	for (size_t i = 0; i < stack->nr_frames; i++) {
		found[i] = find_code(codes, frames[i].fingerprint);
		if (!found[i])
			return false;
		__builtin_prefetch(found[i]->function);
		__builtin_prefetch(found[i]->lines.items);
	}
	overlay->loop = (struct interpreter_loop){
		.parts = { { stack->loop_start[0], stack->loop_size[0] },
			   { stack->loop_start[1], stack->loop_size[1] } },
		.nr_runs = stack->nr_runs,
		.unsure_size = has_cframe ? CFRAME_SETUP_SIZE : 0,
		.is_cut = stack->outcome == PYTHON_TOO_DEEP,
	};
	vector_reserve(&overlay->frames, stack->nr_frames + 1U);
	for (size_t i = 0; i < stack->nr_frames; i++)
		if (found[i]->function)
			overlay_add(overlay, found[i]->function,
				    line_at(found[i], frames[i].position), frames[i].run);
	if (overlay->loop.is_cut && stack->nr_frames)
		vector_add(&overlay->frames,
			   (struct overlay_frame){ function_new(&python_mark, "[truncated]", ""), 0,
						   frames[stack->nr_frames - 1].run });
	return true;
}
