/*
 * What a runtime implements: the unwinder's hooks of runtime.h, and these. A runtime leaves the
 * native frames as they are, and describes its own as an overlay.
 */
#pragma once

#include "perfdata/sideband.h"
#include "record/stacks/runtime.h"
#include "record/stacks/runtimes/notebook.h"
#include "record/stacks/stacks.h"

struct bpf_object;
struct language;

/* All run on the loop's thread. The first two are needed. */
struct language_ops {
	/* Code of a file was mapped. `name` is the last part of its path. */
	void (*mapped)(struct language *language, const struct mmap_record *mapping,
		       const char *name);
	/* A process has exited, or begun another program. */
	void (*ended)(struct language *language, pid_t pid);
	/* After `ended`, for another program. Its executable is mapped next. */
	void (*began)(struct language *language, pid_t pid);
	/* The end of a round, and before a sleep is written. */
	void (*drained)(struct language *language);
	/* The end of an interval, at which the notebook may have dropped the overlays of sleeps. */
	void (*flushed)(struct language *language, bool dropped_sleeps);
	/* The overlay of a sleep for which the notebook has none, or NULL. */
	const struct overlay *(*find_sleep)(struct language *language, pid_t pid,
					    const struct sleeper *sleeper);
	/* Lets another BPF object use the runtime's maps. False if it has none to offer. */
	bool (*share_maps)(struct language *language, struct bpf_object *object);
};

/* Embed it. runtime.ops->free frees it, and must not use the other members. */
struct language {
	struct runtime runtime;
	const struct language_ops *ops;
	struct session *session;
	struct notebook *notebook;
};

/* For `finish`: writes the overlay of a sample, or keeps that of a sleep. It may be emptied. */
void language_finish(struct language *language, struct stack *stack, struct overlay *overlay);

/* Tells the user, unless the process has merely ended. `cause` is the errno of remote_open(). */
void language_cannot_read(struct language *language, const char *name, pid_t pid, int cause);
