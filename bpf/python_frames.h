/*
 * Follows CPython's frames. BPF runs this code at a sample or a switch (python_walk.h). The
 * recorder runs the same code for threads that were asleep before it knew their process.
 *
 *	_PyRuntime -> interpreter -> thread state -> frame -> frame -> ...
 *	                  |               |            |
 *	                 next            next         code object
 *
 * A code object is alive while its frame runs. Its names are copied at first sight, so they are
 * right however soon it is freed or its process ends.
 */
#pragma once

#include <stdbool.h>

#include "bpf/python.h"

#ifdef __bpf__
#define PYTHON_FIELD(type, bytes, offset) (*(type *)&(bytes)[(offset)&MAX_PYTHON_FIELD])
#else
#define PYTHON_FIELD(type, bytes, offset) \
	(*(type *)__builtin_memcpy(&(type){ 0 }, &(bytes)[(offset)&MAX_PYTHON_FIELD], sizeof(type)))
#endif

#define PYTHON_CALLED static __attribute__((noinline, unused))

enum { PYTHON_TAIL_WORDS = 8 };

/* Where the content of a string or a bytes object is. */
struct python_span {
	__u64 address;
	__u32 size, char_size;
};

/* The state of one walk. It is too large for BPF's stack. */
struct python_walk {
	struct python_program program; /* with absolute addresses */
	__u64 seed, thread_pointer, interpreter, thread, frame;
	__u64 last_code, last_fingerprint, last_file, last_file_hash;
	struct python_span name, file, lines;
	__u32 walker; /* in BPF: its index in python_walks */
	__u64 tail[PYTHON_TAIL_WORDS];
	__u8 frame_bytes[MAX_PYTHON_FIELD + 9], code_bytes[MAX_PYTHON_FIELD + 9];
	__u8 string_bytes[MAX_PYTHON_FIELD + 9];

	struct python_code_message code;
	__u8 code_texts[2 * MAX_PYTHON_TEXT + MAX_LINE_TABLE];

	struct python_stack_message stack;
	struct python_frame frames[MAX_PYTHON_FRAMES];
};

/* The includer defines these two. A copy that fails leaves zeros. */
static __always_inline bool python_copy(struct python_walk *walk, void *to, __u64 size,
					__u64 address);
/* Calls python_fingerprint_code(), and for a new fingerprint python_describe_code(). */
static __always_inline bool python_meet_code(struct python_walk *walk);

/* The verifier has to see the bound on the very register that is used. */
static __always_inline __u64 at_most(__u64 value, __u64 limit)
{
	__asm__ volatile("" : "+r"(value));
	if (value > limit)
		value = limit;
	__asm__ volatile("" : "+r"(value));
	return value;
}

static __always_inline __u64 python_mix(__u64 hash, __u64 word)
{
	hash = (hash ^ word) * 0x9e3779b97f4a7c15;
	return hash ^ hash >> 32;
}

static __always_inline __u64 python_pointer(struct python_walk *walk, __u64 address)
{
	__u64 value;

	python_copy(walk, &value, sizeof(value), address);
	return value;
}

static __always_inline bool python_read(struct python_walk *walk, void *to, __u64 size,
					__u64 address)
{
	if (python_copy(walk, to, size, address))
		return true;
	walk->stack.failed_address = address;
	return false;
}

/* Reads an object up to the end of the word at `last_field`. */
static __always_inline bool python_read_object(struct python_walk *walk, __u8 *bytes, __u64 address,
					       __u32 last_field)
{
	return python_read(walk, bytes, (last_field & MAX_PYTHON_FIELD) + sizeof(__u64), address);
}

PYTHON_CALLED bool find_string(struct python_walk *walk, __u64 address, struct python_span *span)
{
	const struct python_layout *layout = &walk->program.layout;
	const __u8 *bytes = walk->string_bytes;

	if (!python_read_object(walk, walk->string_bytes, address, layout->string_state) ||
	    PYTHON_FIELD(__u64, bytes, layout->object_type) != walk->program.string_type)
		return false;

	__u32 state = PYTHON_FIELD(__u32, bytes, layout->string_state) >> layout->string_kind_shift;
	bool is_compact = state & 8, is_ascii = state & 16;

	span->address = address + (is_ascii ? layout->string_ascii_data : layout->string_wide_data);
	span->char_size = state & 7;
	span->size = PYTHON_FIELD(__u32, bytes, layout->string_length) * span->char_size;
	return is_compact;
}

/* Names that differ do so near their end. Returns 0 if it cannot be read. */
PYTHON_CALLED __u64 hash_tail(struct python_walk *walk, const struct python_span *span)
{
	__u64 size = at_most(span->size, sizeof(walk->tail)), hash = span->size;

	__builtin_memset(walk->tail, 0, sizeof(walk->tail));
	if (!python_read(walk, walk->tail, size, span->address + span->size - size))
		return 0;
	for (int i = 0; i < PYTHON_TAIL_WORDS; i++)
		hash = python_mix(hash, walk->tail[i]);
	return hash | 1;
}

static __always_inline __u64 hash_file(struct python_walk *walk, __u64 file)
{
	if (file != walk->last_file) {
		walk->last_file = file;
		walk->last_file_hash =
			find_string(walk, file, &walk->file) ? hash_tail(walk, &walk->file) : 0;
	}
	return walk->last_file_hash;
}

static __always_inline __u64 hash_lines(struct python_walk *walk, __u64 table)
{
	const struct python_layout *layout = &walk->program.layout;

	walk->lines.address = table + layout->bytes_data;
	if (!python_read(walk, &walk->lines.size, sizeof(__u32), table + layout->bytes_size))
		return 0;
	return hash_tail(walk, &walk->lines);
}

/*
 * Sets last_fingerprint for the object at last_code. Python reuses the addresses of code objects
 * and of their strings, so the fingerprint is made of content.
 */
static __always_inline bool python_fingerprint_code(struct python_walk *walk)
{
	const struct python_layout *layout = &walk->program.layout;
	const __u8 *code = walk->code_bytes;

	if (!python_read_object(walk, walk->code_bytes, walk->last_code, layout->code_lines) ||
	    PYTHON_FIELD(__u64, code, layout->object_type) != walk->program.code_type ||
	    !find_string(walk, PYTHON_FIELD(__u64, code, layout->code_name), &walk->name))
		return false;

	__u64 name = hash_tail(walk, &walk->name);
	__u64 file = hash_file(walk, PYTHON_FIELD(__u64, code, layout->code_file));
	__u64 lines = hash_lines(walk, PYTHON_FIELD(__u64, code, layout->code_lines));
	__u64 hash = python_mix(walk->seed, PYTHON_FIELD(__u32, code, layout->code_first_line));

	hash = python_mix(python_mix(hash, walk->last_code), name);
	walk->last_fingerprint = python_mix(python_mix(hash, file), lines);
	return name && file && lines;
}

/* Fills in walk->code and its texts. Returns their size, or 0 if they cannot be read. */
PYTHON_CALLED __u64 python_describe_code(struct python_walk *walk)
{
	__u64 name_size = at_most(walk->name.size, MAX_PYTHON_TEXT);
	__u64 file_size = at_most(walk->file.size, MAX_PYTHON_TEXT);
	__u64 lines_size = at_most(walk->lines.size, MAX_LINE_TABLE);
	__u8 *texts = walk->code_texts;

	walk->code = (struct python_code_message){
		.type = PYTHON_CODE,
		.minor_version = walk->program.layout.minor_version,
		.fingerprint = walk->last_fingerprint,
		.name = { name_size, walk->name.char_size },
		.file = { file_size, walk->file.char_size },
		.first_line =
			PYTHON_FIELD(__u32, walk->code_bytes, walk->program.layout.code_first_line),
		.lines_size = lines_size,
	};
	if (!python_read(walk, texts, name_size, walk->name.address) ||
	    !python_read(walk, texts + name_size, file_size, walk->file.address) ||
	    !python_read(walk, texts + name_size + file_size, lines_size, walk->lines.address))
		return 0;
	return sizeof(walk->code) + name_size + file_size + lines_size;
}

/* Where the bytecode begins that the frame runs. */
static __always_inline __u64 bytecode_of(struct python_walk *walk, __u64 code)
{
	const struct python_layout *layout = &walk->program.layout;

	if (!layout->code_copies)
		return code + layout->code_bytecode;

	/* The array has its length, and then the addresses. */
	__u64 index = PYTHON_FIELD(__u32, walk->frame_bytes, layout->frame_copy);
	__u64 copies = python_pointer(walk, code + layout->code_copies);

	return python_pointer(walk, copies + (1 + index) * sizeof(__u64));
}

static __always_inline __s32 position_in(struct python_walk *walk, __u64 code)
{
	const struct python_layout *layout = &walk->program.layout;
	__u64 position = PYTHON_FIELD(__u64, walk->frame_bytes, layout->frame_position);

	if (layout->position_unit)
		return position * layout->position_unit;
	position -= bytecode_of(walk, code);
	return (__s32)position == (__s64)position ? position : __INT_MAX__;
}

/* Adds walk->frame to the stack, and moves on to its caller. False when the walk is over. */
static __always_inline bool python_take_frame(struct python_walk *walk)
{
	const struct python_layout *layout = &walk->program.layout;
	struct python_stack_message *stack = &walk->stack;

	stack->outcome = PYTHON_UNREADABLE;
	if (!python_read_object(walk, walk->frame_bytes, walk->frame, layout->frame_mark))
		return false;

	__u8 mark = PYTHON_FIELD(__u8, walk->frame_bytes, layout->frame_mark);
	bool is_dummy = layout->entry == ENTRY_DUMMY && mark == PYTHON_DUMMY_OWNER;
	bool is_entry =
		is_dummy || layout->entry == ENTRY_ALWAYS || (layout->entry == ENTRY_FLAG && mark);

	if (!is_dummy) {
		/* From 3.14, the lowest bit is a tag. */
		__u64 code = PYTHON_FIELD(__u64, walk->frame_bytes, layout->frame_code) & ~1ULL;
		bool repeats = code && code == walk->last_code;

		walk->last_code = code;
		if (!repeats && !python_meet_code(walk))
			return false;

		__s32 position = position_in(walk, code);

		walk->frames[at_most(stack->nr_frames++, MAX_PYTHON_FRAMES - 1)] =
			(struct python_frame){ walk->last_fingerprint, position, stack->nr_runs };
		stack->id = python_mix(python_mix(stack->id, walk->last_fingerprint),
				       (__u64)stack->nr_runs << 32 | (__u32)position);
	}
	stack->nr_runs += is_entry;
	walk->frame = PYTHON_FIELD(__u64, walk->frame_bytes, layout->frame_previous);
	if (walk->frame)
		stack->outcome = PYTHON_TOO_DEEP;
	else if (is_entry) /* otherwise the frame was being linked or unlinked */
		stack->outcome = PYTHON_WHOLE;
	return walk->frame;
}

/* `base` is the start of the executable's code. `seed` keeps the code of processes apart. */
static __always_inline void python_set_program(struct python_walk *walk,
					       const struct python_program *program, __u64 base,
					       __u64 seed)
{
	walk->program = *program;
	python_program_move(&walk->program, base);
	walk->seed = seed;
}

static __always_inline void python_begin_stack(struct python_walk *walk)
{
	const struct python_program *program = &walk->program;

	walk->last_code = walk->last_file = walk->last_file_hash = 0;
	walk->stack = (struct python_stack_message){
		.id = program->loop_start[0],
		.loop_start = { program->loop_start[0], program->loop_start[1] },
		.loop_size = { program->loop_size[0], program->loop_size[1] },
		.minor_version = program->layout.minor_version,
	};
}

static __always_inline void python_begin_threads(struct python_walk *walk)
{
	walk->thread = 0;
	walk->interpreter = python_pointer(walk, walk->program.runtime +
							 walk->program.layout.runtime_interpreters);
}

/* Moves walk->thread on. It is 0 between two interpreters. False after the last one. */
static __always_inline bool python_next_thread(struct python_walk *walk)
{
	const struct python_layout *layout = &walk->program.layout;

	if (walk->thread) {
		walk->thread = python_pointer(walk, walk->thread + layout->thread_next);
		return true;
	}
	if (!walk->interpreter)
		return false;
	walk->thread = python_pointer(walk, walk->interpreter + layout->interpreter_threads);
	walk->interpreter = python_pointer(walk, walk->interpreter + layout->interpreter_next);
	return true;
}

static __always_inline __u64 python_thread_id(struct python_walk *walk, __u64 thread)
{
	return python_pointer(walk, thread + walk->program.layout.thread_id);
}

static __always_inline __u64 python_innermost_frame(struct python_walk *walk, __u64 thread)
{
	const struct python_layout *layout = &walk->program.layout;
	__u64 frame = python_pointer(walk, thread + layout->thread_frame);

	return layout->has_cframe ? python_pointer(walk, frame + layout->cframe_frame) : frame;
}
