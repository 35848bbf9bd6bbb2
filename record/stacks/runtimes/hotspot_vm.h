/*
 * One HotSpot JVM, as it describes itself: even a stripped libjvm exports tables with the offset
 * of each field that a debugger needs. Versions differ in which fields they have, so the code asks
 * for a field's presence, not for the version.
 */
#pragma once

#include "base/vector.h"
#include "record/stacks/runtimes/module.h"

struct vm_field {
	uint64_t offset; /* the address of a static field, or the size of a type */
	uint8_t size; /* 0 if this JVM has no such field */
	bool is_signed;
};

/* hotspot_vm.c has the JVM's name for each. */
struct vm_fields {
	struct vm_field major_version, single_heap, heaps, array_length, array_data;
	struct vm_field heap_memory, heap_map, heap_shift, space_start, space_end;
	struct vm_field block_header, block_used;
	struct vm_field blob_name, blob_size, frame_size, frame_complete, code_begin, code_offset;
	struct vm_field data_offset, mutable_data, relocation_size, immutable_data;
	struct vm_field compiled_method, compile_id, entry_bci, osr_entry, stub_offset;
	struct vm_field verified_entry, verified_offset, original_pc;
	struct vm_field deopt_begin, deopt_offset, deopt_handle_begin, deopt_handle_offset;
	struct vm_field pcs_offset, dependencies_offset, scopes_begin, scopes_offset;
	struct vm_field metadata_offset, pc_record, pc_offset, pc_scope;
	struct vm_field const_method, const_header, const_flags, constants, code_size, name_index;
	struct vm_field pool_header, pool_tags, pool_holder, pool_length, pool_source;
	struct vm_field class_name, class_source, symbol_length, symbol_body;
	struct vm_field interpreter, queue_buffer, queue_end, codelet_size, codelet_name;
	struct vm_field call_stub_return, counters;
};

struct code_heap {
	struct extent memory;
	uint64_t map; /* a byte for each segment, which leads back to the start of its block */
	unsigned int segment_shift;
};

struct hotspot_vm {
	struct remote remote;
	struct vm_fields fields;
	VECTOR(struct code_heap) heaps;
	bool skips_zero_bytes; /* in compressed numbers; from JDK 20 */

	/*
	 * Memory is read some time after a sample. If classes were unloaded in between, another
	 * method may have taken the place of the sampled one.
	 */
	uint64_t unload_counter, nr_unloaded; /* the address is 0 with -XX:-UsePerfData */
	uint64_t unloaded_ns; /* none were unloaded after this */
};

enum vm_state { VM_STARTING, VM_UNSUPPORTED, VM_READY };

/* Reads the tables through vm->remote. For VM_UNSUPPORTED, `lacking` names what is missing. */
enum vm_state hotspot_vm_read(struct hotspot_vm *vm, uint64_t libjvm, const char **lacking);
void hotspot_vm_release(struct hotspot_vm *vm);

/* Sees to it that all further reads are later than a sample of this time. */
void hotspot_vm_catch_up(struct hotspot_vm *vm, uint64_t time_ns);
/* Brings unloaded_ns up to date, and returns the time. */
uint64_t hotspot_vm_poll(struct hotspot_vm *vm);

/* A field of the object at an address; a static field for the address 0. */
uint64_t vm_read(struct hotspot_vm *vm, uint64_t object, struct vm_field field);
/* One of HotSpot's compressed numbers. It advances the address. */
uint32_t vm_read_compressed(struct hotspot_vm *vm, uint64_t *address);

const struct code_heap *hotspot_vm_heap_at(const struct hotspot_vm *vm, uint64_t address);
