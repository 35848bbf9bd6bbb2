/*
 * The frames that a runtime lays over one native stack. Each stands in place of a native frame,
 * and several may share one: inlined Java methods, or Python calls within one run of the
 * interpreter's loop.
 */
#pragma once

#include "base/memory.h"
#include "base/vector.h"
#include "record/stacks/runtimes/module.h"

/* A constant. */
struct function_family {
	const char *kind; /* as in the column stack_frames.kind */
	const char
		*dso; /* NULL: a name is unique only in its source file, which serves as the dso */
};

/* It never changes, and any thread may hold a reference. */
struct function {
	uint32_t references;
	uint64_t hash; /* of the kind and the two texts */
	const struct function_family *family;
	const char *file;
	char name[];
};

struct function *function_new(const struct function_family *family, const char *name,
			      const char *file);
struct function *function_share(struct function *function);
void function_put(struct function *function);

struct overlay_frame {
	struct function *function; /* a reference */
	uint32_t line; /* or 0 */
	uint32_t place; /* the index of its native frame, or of its run; 0 is the innermost */
};

/* An interpreter whose frames are on the heap. Each native frame in its loop is one run. */
struct interpreter_loop {
	struct extent parts[2];
	uint32_t nr_runs;
	uint32_t unsure_size; /* so far into the loop, the innermost run may be left-over memory */
	bool is_cut; /* outer runs are missing */
};

struct overlay {
	VECTOR(struct overlay_frame) frames; /* innermost first */
	struct interpreter_loop loop; /* all zeros if the places are those of native frames */
};

void overlay_add(struct overlay *overlay, struct function *function, uint32_t line, uint32_t place);
/* Drops the frames from this place outwards. */
void overlay_cut(struct overlay *overlay, uint32_t place);
void overlay_release(struct overlay *overlay);

/* The user part of a call chain, innermost first and without markers. */
struct native_stack {
	uint32_t pid, tid;
	uint64_t time_ns;
	const uint64_t *addresses;
	size_t len;
	bool reaches_root;
};

/* What tells a runtime's frames for a sleep or a waker. */
struct sleeper {
	uint64_t word; /* the result of python_sleep_stack(), a stack's runtime_word, or 0 */
	/* For a single sleep, or else zeros. The thread did not run between the two times. */
	uint64_t thread_pointer, began_ns, end_ns;
};

typedef VECTOR(struct overlay_frame) placed_frames;

/*
 * Gives the frames with the indexes of native frames as their places, and without references of
 * their own. The index native->len lies beyond a stack that is cut short. False if the two stacks
 * contradict each other.
 */
bool overlay_place(const struct overlay *overlay, const struct native_stack *native,
		   placed_frames *placed);
