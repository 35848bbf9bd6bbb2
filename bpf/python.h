/* Between the walker of CPython's stacks (python_walk.h) and the recorder. */
#pragma once

#include <linux/types.h>
#include <stdbool.h>

enum {
	MAX_PYTHON_FRAMES = 1024,
	MAX_PYTHON_THREADS = 4096, /* that are searched in one process */
	MAX_PYTHON_TEXT = 1024, /* bytes of a name or a path */
	MAX_LINE_TABLE = 8192,
	MAX_PYTHON_FIELD = 255, /* the highest offset in a frame, a code object or a string */
	MAX_PTHREAD_SIZE = 4096,
	PYTHON_SLOTS = 1 << 15,
};

/*
 * Identifies a program by what /proc/PID/stat shows. Unlike a pid, it holds in a forked child and
 * ends at an exec. If the interpreter is in the executable, start_stack is 0 and the entry serves
 * all processes that run it.
 */
struct python_key {
	__u64 code_size, data_start, data_end; /* from the start of the code */
	__u64 start_stack;
};

/* How a frame shows that C called it. Each such frame begins a run of the interpreter's loop. */
enum python_entry {
	ENTRY_ALWAYS,
	ENTRY_FLAG, /* the byte at frame_mark is set */
	ENTRY_DUMMY, /* a frame without code precedes it, whose frame_mark is PYTHON_DUMMY_OWNER */
};

enum { PYTHON_DUMMY_OWNER = 3 };

/* Byte offsets, unless a comment says otherwise. */
struct python_layout {
	__u32 runtime_interpreters, interpreter_next, interpreter_threads;
	__u32 thread_next, thread_id, thread_frame;
	__u32 has_cframe, cframe_frame; /* thread_frame leads to a struct that has the frame */
	__u32 frame_previous, frame_code, frame_position, frame_mark;
	__u32 entry; /* enum python_entry */
	__u32 position_unit; /* the bytes that an index counts; 0 if the position is a pointer */
	__u32 object_type;
	__u32 code_file, code_name, code_first_line, code_lines, code_bytecode;
	__u32 frame_copy, code_copies; /* 0 unless each thread runs its own copy of the bytecode */
	__u32 bytes_size, bytes_data;
	__u32 string_length, string_state, string_ascii_data, string_wide_data;
	__u32 string_kind_shift; /* of three bits of kind, then one each for compact and ASCII */
	__u32 minor_version;
};

/* Addresses count from the start of the executable's code. */
struct python_program {
	struct python_layout layout;
	__u64 runtime, code_type, string_type;
	__u64 loop_start[2], loop_size[2]; /* _PyEval_EvalFrameDefault, and its cold part */
};

static inline void python_program_move(struct python_program *program, __u64 distance)
{
	program->runtime += distance;
	program->code_type += distance;
	program->string_type += distance;
	program->loop_start[0] += distance;
	program->loop_start[1] += distance;
}

/* Python's id is pthread_self(), which is the thread pointer on x86-64 and just below it on arm64.
 */
static inline bool python_is_thread(__u64 thread_id, __u64 thread_pointer)
{
	return thread_id && thread_pointer - thread_id < MAX_PTHREAD_SIZE;
}

enum python_message_type { PYTHON_CODE, PYTHON_SAMPLE, PYTHON_SLEEP };

struct python_text {
	__u32 size, char_size; /* in bytes */
};

/* Sent before the first stack that has this code. The name, path and line table follow. */
struct python_code_message {
	__u32 type, minor_version;
	__u64 fingerprint;
	struct python_text name, file;
	__u32 first_line, lines_size;
};

struct python_frame {
	__u64 fingerprint;
	__s32 position; /* a byte offset in the bytecode; negative before the first instruction */
	__u32 run; /* of the interpreter's loop; 0 is the innermost */
};

enum python_outcome { PYTHON_WHOLE, PYTHON_TOO_DEEP, PYTHON_UNREADABLE };

/* The frames follow, innermost first. */
struct python_stack_message {
	__u32 type, cpu;
	__u64 id; /* of a sleep: a hash of the stack. Of a sample: the user's stack pointer */
	__u64 start_ns, end_ns; /* of the walk */
	__u64 loop_start[2], loop_size[2]; /* as in struct python_program, but absolute */
	__u64 failed_address; /* BPF cannot fault a page in, so the recorder reads it once */
	__u32 pid; /* with a failed_address */
	__u16 outcome, minor_version;
	__u16 nr_frames, nr_runs;
};

struct python_thread {
	__u64 tid, state;
};

/* Two caches in which a newcomer replaces what was there. They need no lock, so an NMI is safe. */
struct python_memory {
	__u64 sent[PYTHON_SLOTS]; /* fingerprints of code, and ids of sleeps */
	struct python_thread threads[PYTHON_SLOTS];
	__u64 nr_lost; /* messages that did not fit into the ring */
};
