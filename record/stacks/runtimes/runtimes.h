/*
 * Python and Java frames, for --call-graph auto. Call chains stay native; a note before a sample
 * says which of a runtime's functions stand in place of which frames. docs/runtimes.md has more.
 */
#pragma once

#include "record/session/session.h"
#include "record/stacks/runtimes/overlay.h"

struct bpf_object;

/* Once the events are open. A runtime that cannot be read costs only its names. */
void runtimes_join(struct session *session);

/*
 * Call it before loading an object that includes bpf/python_walk.h. The object may walk Python's
 * stacks only if this returns true.
 */
bool runtimes_share_maps(struct session *session, struct bpf_object *object);

/* Call it just before the sample or the row with this stack is written. */
void runtimes_write_sleep(struct session *session, const struct sleeper *sleeper,
			  const struct native_stack *native);
