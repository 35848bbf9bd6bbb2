/* Leaves one frame of a JVM on a copy of its stack, and names the Java methods in it. */
#pragma once

#include "record/stacks/runtimes/hotspot_x86.h"
#include "unwind/walk.h"

/* All that is known of one JVM. Only the reader thread touches it. */
struct hotspot {
	struct hotspot_vm vm;
	struct java_code code;
	VECTOR(struct method_entry) entries; /* of the interpreter; read when it first runs */
	struct function *call_stub;
	uint64_t call_stub_return; /* where Java returns to the JVM's own code */
};

/* Takes the remote over. hotspot_vm_read() must find the JVM ready before the first step. */
void hotspot_init(struct hotspot *hotspot, struct remote remote);
void hotspot_release(struct hotspot *hotspot);

/* The Java frames of one stack. All zeros is an empty one. */
struct java_stack {
	struct overlay overlay;
	bool has_doubt; /* a frame has no name, because its class may have been unloaded */
};

/* The walk's step_foreign, for a sample of that time. A walk may start over with one stack. */
enum foreign_step hotspot_step(struct hotspot *hotspot, struct walk *walk, uint64_t time_ns,
			       struct java_stack *stack);
