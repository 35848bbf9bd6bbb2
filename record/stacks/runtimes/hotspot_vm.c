#include "record/stacks/runtimes/hotspot_vm.h"

#include "base/clock.h"
#include "base/memory.h"
#include "base/text.h"
#include "record/stacks/runtimes/hotspot_layout.h"

enum { MAX_TABLE_ENTRIES = 4096, MAX_TABLE_NAME = 48, MAX_HEAPS = 8, MAX_COUNTERS = 2048 };
enum { MIN_SEGMENT_SHIFT = 4, MAX_SEGMENT_SHIFT = 12 };

/* Rows for one member are alternatives. A row without a field gives the size of the type. */
#define NEEDED(member, type, field)                                   \
	{                                                             \
		offsetof(struct vm_fields, member), type, field, true \
	}
#define IF_ANY(member, type, field)                                    \
	{                                                              \
		offsetof(struct vm_fields, member), type, field, false \
	}

static const struct row {
	size_t member;
	const char *type, *field;
	bool is_needed;
} rows[] = {
	NEEDED(major_version, "Abstract_VM_Version", "_vm_major_version"),
	IF_ANY(single_heap, "CodeCache", "_heap"),
	IF_ANY(heaps, "CodeCache", "_heaps"),
	IF_ANY(array_length, "GenericGrowableArray", "_len"),
	NEEDED(array_length, "GrowableArrayBase", "_len"),
	NEEDED(array_data, "GrowableArray<int>", "_data"),
	NEEDED(heap_memory, "CodeHeap", "_memory"),
	NEEDED(heap_map, "CodeHeap", "_segmap"),
	NEEDED(heap_shift, "CodeHeap", "_log2_segment_size"),
	NEEDED(space_start, "VirtualSpace", "_low_boundary"),
	NEEDED(space_end, "VirtualSpace", "_high_boundary"),
	NEEDED(block_header, "HeapBlock", ""),
	NEEDED(block_used, "HeapBlock::Header", "_used"),
	NEEDED(blob_name, "CodeBlob", "_name"),
	NEEDED(blob_size, "CodeBlob", "_size"),
	NEEDED(frame_size, "CodeBlob", "_frame_size"),
	NEEDED(frame_complete, "CodeBlob", "_frame_complete_offset"),
	IF_ANY(code_begin, "CodeBlob", "_code_begin"),
	IF_ANY(code_offset, "CodeBlob", "_code_offset"),
	NEEDED(data_offset, "CodeBlob", "_data_offset"),
	IF_ANY(mutable_data, "CodeBlob", "_mutable_data"),
	IF_ANY(relocation_size, "CodeBlob", "_relocation_size"),
	IF_ANY(immutable_data, "nmethod", "_immutable_data"),
	IF_ANY(compiled_method, "CompiledMethod", "_method"),
	NEEDED(compiled_method, "nmethod", "_method"),
	NEEDED(compile_id, "nmethod", "_compile_id"),
	NEEDED(entry_bci, "nmethod", "_entry_bci"),
	NEEDED(osr_entry, "nmethod", "_osr_entry_point"),
	NEEDED(stub_offset, "nmethod", "_stub_offset"),
	IF_ANY(verified_entry, "nmethod", "_verified_entry_point"),
	IF_ANY(verified_offset, "nmethod", "_verified_entry_offset"),
	NEEDED(original_pc, "nmethod", "_orig_pc_offset"),
	IF_ANY(deopt_begin, "CompiledMethod", "_deopt_handler_begin"),
	IF_ANY(deopt_offset, "nmethod", "_deoptimize_offset"),
	IF_ANY(deopt_offset, "nmethod", "_deopt_handler_offset"),
	IF_ANY(deopt_handle_begin, "CompiledMethod", "_deopt_mh_handler_begin"),
	IF_ANY(deopt_handle_offset, "nmethod", "_deoptimize_mh_offset"),
	IF_ANY(deopt_handle_offset, "nmethod", "_deopt_mh_handler_offset"),
	NEEDED(pcs_offset, "nmethod", "_scopes_pcs_offset"),
	IF_ANY(dependencies_offset, "nmethod", "_dependencies_offset"),
	IF_ANY(scopes_begin, "CompiledMethod", "_scopes_data_begin"),
	IF_ANY(scopes_offset, "nmethod", "_scopes_data_offset"),
	IF_ANY(metadata_offset, "nmethod", "_metadata_offset"),
	NEEDED(pc_record, "PcDesc", ""),
	NEEDED(pc_offset, "PcDesc", "_pc_offset"),
	NEEDED(pc_scope, "PcDesc", "_scope_decode_offset"),
	NEEDED(const_method, "Method", "_constMethod"),
	NEEDED(const_header, "ConstMethod", ""),
	IF_ANY(const_flags, "ConstMethod", "_flags"),
	NEEDED(const_flags, "ConstMethod", "_flags._flags"),
	NEEDED(constants, "ConstMethod", "_constants"),
	NEEDED(code_size, "ConstMethod", "_code_size"),
	NEEDED(name_index, "ConstMethod", "_name_index"),
	NEEDED(pool_header, "ConstantPool", ""),
	NEEDED(pool_tags, "ConstantPool", "_tags"),
	NEEDED(pool_holder, "ConstantPool", "_pool_holder"),
	NEEDED(pool_length, "ConstantPool", "_length"),
	IF_ANY(pool_source, "ConstantPool", "_source_file_name_index"),
	NEEDED(class_name, "Klass", "_name"),
	IF_ANY(class_source, "InstanceKlass", "_source_file_name_index"),
	NEEDED(symbol_length, "Symbol", "_length"),
	NEEDED(symbol_body, "Symbol", "_body"),
	NEEDED(interpreter, "AbstractInterpreter", "_code"),
	NEEDED(queue_buffer, "StubQueue", "_stub_buffer"),
	NEEDED(queue_end, "StubQueue", "_queue_end"),
	NEEDED(codelet_size, "InterpreterCodelet", "_size"),
	NEEDED(codelet_name, "InterpreterCodelet", "_description"),
	NEEDED(call_stub_return, "StubRoutines", "_call_stub_return_address"),
	IF_ANY(counters, "PerfMemory", "_prologue"),
};

static struct vm_field *member_of(struct hotspot_vm *vm, const struct row *row)
{
	return (struct vm_field *)((char *)&vm->fields + row->member);
}

static struct vm_field field_of_type(const char *type, uint64_t offset)
{
	static const struct {
		const char *name;
		uint8_t size;
		bool is_signed;
	} narrow_types[] = {
		{ "bool", 1, false },	  { "u2", 2, false },	  { "unsigned short", 2, false },
		{ "uint16_t", 2, false }, { "int16_t", 2, true }, { "u4", 4, false },
		{ "uint32_t", 4, false }, { "int", 4, true },
	};

	for (size_t i = 0; i < ARRAY_SIZE(narrow_types); i++)
		if (text_equal(type, narrow_types[i].name))
			return (struct vm_field){ offset, narrow_types[i].size,
						  narrow_types[i].is_signed };
	return (struct vm_field){ offset, sizeof(uint64_t), false };
}

/* The value of the exported variable gHotSpotVM`name`. */
static uint64_t exported(const struct module *libjvm, const char *name)
{
	AUTO_FREE char *symbol = xasprintf("gHotSpotVM%s", name);

	return remote_u64(libjvm->remote, module_symbol(libjvm, symbol).start);
}

static char *text_at(struct hotspot_vm *vm, uint64_t pointer, char text[MAX_TABLE_NAME])
{
	uint64_t address = remote_u64(&vm->remote, pointer);

	text[0] = 0;
	return address ? remote_text(&vm->remote, address, text, MAX_TABLE_NAME) : text;
}

static const struct row *row_named(const char *type, const char *field)
{
	for (const struct row *row = rows; row < rows + ARRAY_SIZE(rows); row++)
		if (text_equal(row->type, type) && text_equal(row->field, field))
			return row;
	return NULL;
}

static void read_fields(struct hotspot_vm *vm, const struct module *libjvm)
{
	uint64_t entry = exported(libjvm, "Structs");
	uint64_t stride = exported(libjvm, "StructEntryArrayStride");
	uint64_t owner_at = exported(libjvm, "StructEntryTypeNameOffset");
	uint64_t name_at = exported(libjvm, "StructEntryFieldNameOffset");
	uint64_t type_at = exported(libjvm, "StructEntryTypeStringOffset");
	uint64_t is_static_at = exported(libjvm, "StructEntryIsStaticOffset");
	uint64_t offset_at = exported(libjvm, "StructEntryOffsetOffset");
	uint64_t address_at = exported(libjvm, "StructEntryAddressOffset");
	char owner[MAX_TABLE_NAME], text[MAX_TABLE_NAME];

	for (int i = 0; i < MAX_TABLE_ENTRIES && *text_at(vm, entry + owner_at, owner);
	     i++, entry += stride) {
		const struct row *row = row_named(owner, text_at(vm, entry + name_at, text));

		if (!row)
			continue;

		bool is_static = remote_s32(&vm->remote, entry + is_static_at);

		*member_of(vm, row) = field_of_type(
			text_at(vm, entry + type_at, text),
			remote_u64(&vm->remote, entry + (is_static ? address_at : offset_at)));
	}
}

static void read_sizes(struct hotspot_vm *vm, const struct module *libjvm)
{
	uint64_t entry = exported(libjvm, "Types");
	uint64_t stride = exported(libjvm, "TypeEntryArrayStride");
	uint64_t name_at = exported(libjvm, "TypeEntryTypeNameOffset");
	uint64_t size_at = exported(libjvm, "TypeEntrySizeOffset");
	char name[MAX_TABLE_NAME];

	for (int i = 0; i < MAX_TABLE_ENTRIES && *text_at(vm, entry + name_at, name);
	     i++, entry += stride) {
		const struct row *row = row_named(name, "");

		if (row)
			*member_of(vm, row) =
				field_of_type("", remote_u64(&vm->remote, entry + size_at));
	}
}

static const char *first_lacking(struct hotspot_vm *vm)
{
	const struct vm_fields *has = &vm->fields;

	for (const struct row *row = rows; row < rows + ARRAY_SIZE(rows); row++)
		if (row->is_needed && !member_of(vm, row)->size)
			return *row->field ? row->field : row->type;
	if (!has->heaps.size && !has->single_heap.size)
		return "_heaps";
	if (!has->code_begin.size && !has->code_offset.size)
		return "_code_offset";
	if (!has->verified_entry.size && !has->verified_offset.size)
		return "_verified_entry_offset";
	if (!has->scopes_begin.size && !has->scopes_offset.size)
		return "_scopes_data_offset";
	if (!has->metadata_offset.size && !(has->mutable_data.size && has->relocation_size.size))
		return "_mutable_data";
	if (!has->immutable_data.size && !has->dependencies_offset.size)
		return "_immutable_data";
	return has->pc_record.offset ? NULL : "PcDesc";
}

static void add_heap(struct hotspot_vm *vm, uint64_t address)
{
	const struct vm_fields *fields = &vm->fields;
	uint64_t memory = address + fields->heap_memory.offset;
	uint64_t start = vm_read(vm, memory, fields->space_start);
	struct code_heap heap = {
		.memory = { start, vm_read(vm, memory, fields->space_end) - start },
		.map = vm_read(vm, address + fields->heap_map.offset, fields->space_start),
		.segment_shift = vm_read(vm, address, fields->heap_shift),
	};

	if (start && heap.segment_shift >= MIN_SEGMENT_SHIFT &&
	    heap.segment_shift <= MAX_SEGMENT_SHIFT)
		vector_add(&vm->heaps, heap);
}

static void read_heaps(struct hotspot_vm *vm)
{
	const struct vm_fields *fields = &vm->fields;

	vm->heaps.len = 0;
	if (fields->single_heap.size) {
		add_heap(vm, vm_read(vm, 0, fields->single_heap));
		return;
	}

	uint64_t array = vm_read(vm, 0, fields->heaps);
	uint64_t count = vm_read(vm, array, fields->array_length);
	uint64_t items = vm_read(vm, array, fields->array_data);

	for (uint64_t i = 0; i < count && i < MAX_HEAPS; i++)
		add_heap(vm, remote_u64(&vm->remote, items + i * sizeof(uint64_t)));
}

static uint64_t find_counter(struct hotspot_vm *vm, const char *wanted)
{
	struct remote *remote = &vm->remote;
	uint64_t head = vm->fields.counters.size ? vm_read(vm, 0, vm->fields.counters) : 0;

	if (!head)
		return 0;

	uint64_t entry = head + remote_s32(remote, head + COUNTERS_FIRST);
	int count = remote_s32(remote, head + COUNTERS_COUNT);

	for (int i = 0; i < count && i < MAX_COUNTERS; i++, entry += remote_s32(remote, entry)) {
		char name[MAX_TABLE_NAME];

		remote_text(remote, entry + remote_s32(remote, entry + COUNTER_NAME), name,
			    sizeof(name));
		if (text_equal(name, wanted))
			return entry + remote_s32(remote, entry + COUNTER_DATA);
	}
	return 0;
}

enum vm_state hotspot_vm_read(struct hotspot_vm *vm, uint64_t libjvm, const char **lacking)
{
	struct module module;

	if (!module_find(&module, &vm->remote, libjvm))
		return VM_STARTING;
	*lacking = "gHotSpotVMStructs";
	if (!module_symbol(&module, *lacking).start)
		return remote_check(&vm->remote) ? VM_UNSUPPORTED : VM_STARTING;
	read_fields(vm, &module);
	read_sizes(vm, &module);
	if (!remote_check(&vm->remote))
		return VM_STARTING;
	*lacking = first_lacking(vm);
	if (*lacking)
		return VM_UNSUPPORTED;

	/* The code heaps and the counters are made before the interpreter. */
	bool has_started = vm_read(vm, 0, vm->fields.interpreter);

	read_heaps(vm);
	vm->unload_counter = find_counter(vm, "java.cls.unloadedClasses");
	/* JDK 8, which has a single heap, calls itself version 25. */
	vm->skips_zero_bytes =
		!vm->fields.single_heap.size && vm_read(vm, 0, vm->fields.major_version) >= 20;
	hotspot_vm_poll(vm);
	return remote_check(&vm->remote) && has_started ? VM_READY : VM_STARTING;
}

void hotspot_vm_release(struct hotspot_vm *vm)
{
	remote_close(&vm->remote);
	vector_release(&vm->heaps);
}

uint64_t hotspot_vm_poll(struct hotspot_vm *vm)
{
	uint64_t count = vm->nr_unloaded;

	if (vm->unload_counter)
		remote_read_now(&vm->remote, vm->unload_counter, &count, sizeof(count));

	uint64_t now_ns = clock_ns(CLOCK_MONOTONIC);

	if (EXCHANGE(vm->nr_unloaded, count) != count)
		vm->unloaded_ns = vm->remote.wanted_ns = now_ns;
	return now_ns;
}

void hotspot_vm_catch_up(struct hotspot_vm *vm, uint64_t time_ns)
{
	if (time_ns >= vm->remote.wanted_ns)
		vm->remote.wanted_ns = hotspot_vm_poll(vm);
}

uint64_t vm_read(struct hotspot_vm *vm, uint64_t object, struct vm_field field)
{
	uint64_t value = remote_number(&vm->remote, object + field.offset, field.size);
	uint64_t sign = field.is_signed ? 1ULL << (8 * field.size - 1) : 0;

	return (value ^ sign) - sign;
}

/* Pack200's UNSIGNED5: bytes from 192 up are followed by another, which weighs 64 times more. */
uint32_t vm_read_compressed(struct hotspot_vm *vm, uint64_t *address)
{
	enum { FIRST_HIGH_BYTE = 192, MAX_BYTES = 5 };
	uint32_t value = 0;

	for (int i = 0; i < MAX_BYTES; i++) {
		uint32_t byte = remote_number(&vm->remote, (*address)++, 1);

		value += (byte - vm->skips_zero_bytes) << 6 * i;
		if (byte < FIRST_HIGH_BYTE)
			break;
	}
	return value;
}

const struct code_heap *hotspot_vm_heap_at(const struct hotspot_vm *vm, uint64_t address)
{
	vector_for_each(heap, &vm->heaps)
		if (extent_has(heap->memory, address))
			return heap;
	return NULL;
}
