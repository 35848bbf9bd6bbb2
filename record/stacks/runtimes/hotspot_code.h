/* The pieces of code that a JVM has generated, which it calls blobs. */
#pragma once

#include "record/stacks/runtimes/hotspot_methods.h"

enum blob_kind {
	BLOB_COMPILED,
	BLOB_NATIVE, /* the compiled wrapper of a native method */
	BLOB_INTERPRETER,
	BLOB_DISPATCH, /* jumps on to a method, without a frame */
	BLOB_ADAPTER, /* the same, but moves the arguments for or from the interpreter */
	BLOB_HELPER, /* the JVM's own C++ calls it, and it has no frame */
	BLOB_STUB,
};

/* The Java frames at one return address of a compiled method. */
struct call_site {
	uint64_t address;
	uint64_t since_ns; /* the latest of its methods' */
	struct overlay overlay;
};

struct blob {
	struct extent extent; /* with its header */
	enum blob_kind kind;
	struct function *stub; /* the JVM's name for code that is no method, or NULL */
	uint64_t code, frame_complete; /* addresses */
	uint64_t frame_size; /* in bytes, with the return address */
	uint64_t found_ns, checked_ns; /* when it was first seen, and last */
	bool replaced_other; /* it was found in the place of another */

	/* For a method. All but the id and the offset are addresses. */
	uint64_t compile_id, method, entry, stubs;
	bool is_osr; /* the interpreter enters it in the middle of a loop */
	uint64_t deopt_handlers[2];
	uint64_t original_pc_offset; /* where a deoptimised frame has its real return address */
	VECTOR(struct call_site) sites;
};

struct java_code {
	struct hotspot_vm *vm;
	struct map methods;
	VECTOR(struct blob *) blobs; /* by address */
	size_t nr_site_frames;
};

/* Leaves it empty and usable. */
void java_code_clear(struct java_code *code);
/* Clears it if it has grown past its limit. */
void java_code_trim(struct java_code *code);

/* The blob that held an address at that time, or NULL. It is good until the next call. */
struct blob *java_code_blob(struct java_code *code, uint64_t address, uint64_t time_ns);

enum site_finding { SITE_FOUND, SITE_NOT_A_CALL, SITE_UNREADABLE };

enum site_finding java_code_site(struct java_code *code, struct blob *blob, uint64_t address,
				 uint64_t time_ns, const struct call_site **site);
