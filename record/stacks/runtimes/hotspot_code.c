#include "record/stacks/runtimes/hotspot_code.h"

#include <sys/param.h>

#include "base/text.h"

enum { MAX_METHODS = 1 << 14, MAX_BLOBS = 1 << 13, MAX_SITE_FRAMES = 1 << 16 };
enum { MAX_MAP_HOPS = 1024, MAX_BLOB_SIZE = 1 << 24, MAX_FRAME_WORDS = 1 << 16, MAX_INLINED = 64 };
enum { MAX_BLOB_NAME = 64 };

static void blob_free(struct blob *blob)
{
	vector_for_each(site, &blob->sites)
		overlay_release(&site->overlay);
	vector_release(&blob->sites);
	function_put(blob->stub);
	free(blob);
}

void java_code_clear(struct java_code *code)
{
	vector_for_each(blob, &code->blobs)
		blob_free(*blob);
	vector_release(&code->blobs);
	java_methods_clear(&code->methods);
	code->nr_site_frames = 0;
}

void java_code_trim(struct java_code *code)
{
	if (code->methods.len > MAX_METHODS || code->blobs.len > MAX_BLOBS ||
	    code->nr_site_frames > MAX_SITE_FRAMES)
		java_code_clear(code);
}

static bool is_in_use(struct hotspot_vm *vm, uint64_t header)
{
	return vm_read(vm, header - vm->fields.block_header.offset, vm->fields.block_used);
}

/* Each byte of the segment map says how far to go back: 0 at a block's start, 255 if it is free. */
static uint64_t find_header(struct hotspot_vm *vm, uint64_t address)
{
	const struct code_heap *heap = hotspot_vm_heap_at(vm, address);

	if (!heap)
		return 0;

	uint64_t segment = (address - heap->memory.start) >> heap->segment_shift;

	for (int i = 0; i < MAX_MAP_HOPS; i++) {
		uint64_t hop = remote_number(&vm->remote, heap->map + segment, 1);

		if (!hop)
			return heap->memory.start + (segment << heap->segment_shift) +
			       vm->fields.block_header.offset;
		if (hop == 0xff || hop > segment)
			break;
		segment -= hop;
	}
	return 0;
}

static enum blob_kind kind_of(const char *name)
{
	static const struct {
		const char *name;
		enum blob_kind kind;
	} kinds[] = {
		{ "nmethod", BLOB_COMPILED },
		{ "native nmethod", BLOB_NATIVE },
		{ "Interpreter", BLOB_INTERPRETER },
		{ "vtable chunks", BLOB_DISPATCH },
		{ "InlineCacheBuffer", BLOB_DISPATCH },
		{ "I2C/C2I adapters", BLOB_ADAPTER },
		{ "MethodHandles adapters", BLOB_ADAPTER },
		{ "flush_icache_stub", BLOB_HELPER },
	};

	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++)
		if (text_equal(name, kinds[i].name))
			return kinds[i].kind;
	return BLOB_STUB;
}

/* Some versions store an address, and others an offset from `base`. */
static uint64_t read_address(struct hotspot_vm *vm, uint64_t header, struct vm_field address,
			     uint64_t base, struct vm_field offset)
{
	return address.size ? vm_read(vm, header, address) : base + vm_read(vm, header, offset);
}

static bool is_method(const struct blob *blob)
{
	return blob->kind == BLOB_COMPILED || blob->kind == BLOB_NATIVE;
}

static void read_method_header(struct hotspot_vm *vm, struct blob *blob)
{
	const struct vm_fields *fields = &vm->fields;
	uint64_t header = blob->extent.start;

	blob->compile_id = vm_read(vm, header, fields->compile_id);
	blob->method = vm_read(vm, header, fields->compiled_method);
	blob->is_osr = (int64_t)vm_read(vm, header, fields->entry_bci) >= 0;
	blob->entry = blob->is_osr ? vm_read(vm, header, fields->osr_entry) :
				     read_address(vm, header, fields->verified_entry, blob->code,
						  fields->verified_offset);
	blob->stubs = header + vm_read(vm, header, fields->stub_offset);
	blob->deopt_handlers[0] =
		read_address(vm, header, fields->deopt_begin, header, fields->deopt_offset);
	blob->deopt_handlers[1] = read_address(vm, header, fields->deopt_handle_begin, header,
					       fields->deopt_handle_offset);
	blob->original_pc_offset = vm_read(vm, header, fields->original_pc);
}

static struct blob *read_blob(struct hotspot_vm *vm, uint64_t address)
{
	const struct vm_fields *fields = &vm->fields;
	uint64_t header = find_header(vm, address);
	uint64_t frame_words = vm_read(vm, header, fields->frame_size);
	char name[MAX_BLOB_NAME];

	remote_text(&vm->remote, vm_read(vm, header, fields->blob_name), name, sizeof(name));

	struct blob blob = {
		.extent = { header, vm_read(vm, header, fields->blob_size) },
		.kind = kind_of(name),
		.code = read_address(vm, header, fields->code_begin, header, fields->code_offset),
		.frame_size = frame_words < MAX_FRAME_WORDS ? frame_words * sizeof(uint64_t) : 0,
		.found_ns = vm->remote.wanted_ns,
		.checked_ns = vm->remote.wanted_ns,
	};
	bool is_used = is_in_use(vm, header);

	blob.frame_complete = blob.code + vm_read(vm, header, fields->frame_complete);
	if (is_method(&blob))
		read_method_header(vm, &blob);
	if (!remote_check(&vm->remote) || !is_used || blob.extent.size > MAX_BLOB_SIZE ||
	    !extent_has(blob.extent, address) || address < blob.code)
		return NULL;
	if (!is_method(&blob) && *name)
		blob.stub = function_new(&java_stub_family, name, "");
	return xmemdup(&blob, sizeof(blob));
}

/*
 * A method's code may be freed at any time, and its id is never used again. Stubs stay. The header
 * of freed code may stay too, while other code takes the end of its block.
 */
static bool is_still_there(struct hotspot_vm *vm, struct blob *blob, uint64_t time_ns)
{
	if (!is_method(blob) || blob->checked_ns > time_ns)
		return true;

	uint64_t header = blob->extent.start;
	bool is_same = find_header(vm, header) == header && is_in_use(vm, header) &&
		       vm_read(vm, header, vm->fields.compile_id) == blob->compile_id &&
		       vm_read(vm, header, vm->fields.blob_size) == blob->extent.size;

	/* The last samples of a JVM are read after its end. */
	if ((!remote_check(&vm->remote) || !is_same) && !vm->remote.is_gone)
		return false;
	blob->checked_ns = vm->remote.wanted_ns;
	return true;
}

/* The index of the first blob that ends after an address. */
static size_t blob_index(const struct java_code *code, uint64_t address)
{
	size_t low = 0, high = code->blobs.len;

	while (low < high) {
		size_t middle = (low + high) / 2;
		struct extent extent = code->blobs.items[middle]->extent;

		if (extent.start + extent.size <= address)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

/* The blob takes the place of those that it overlaps. */
static void insert_blob(struct java_code *code, struct blob *blob)
{
	size_t first = blob_index(code, blob->extent.start), end = first;

	vector_reserve(&code->blobs, 1);

	struct blob **items = code->blobs.items;

	for (; end < code->blobs.len &&
	       items[end]->extent.start < blob->extent.start + blob->extent.size;
	     end++) {
		blob_free(items[end]);
		blob->replaced_other = true;
	}
	memmove(items + first + 1, items + end, (code->blobs.len - end) * sizeof(struct blob *));
	items[first] = blob;
	code->blobs.len += first + 1 - end;
}

struct blob *java_code_blob(struct java_code *code, uint64_t address, uint64_t time_ns)
{
	size_t index = blob_index(code, address);
	struct blob *blob = index < code->blobs.len ? code->blobs.items[index] : NULL;

	if (!blob || !extent_has(blob->extent, address) ||
	    !is_still_there(code->vm, blob, time_ns)) {
		blob = read_blob(code->vm, address);
		if (blob)
			insert_blob(code, blob);
	}
	return blob;
}

/* Where a compiled method keeps its debug information. */
struct debug_info {
	uint64_t pcs, pcs_end, scopes, metadata;
};

static struct debug_info find_debug_info(struct hotspot_vm *vm, uint64_t header)
{
	const struct vm_fields *fields = &vm->fields;
	bool is_apart = fields->immutable_data.size; /* from JDK 23 */
	uint64_t base = is_apart ? vm_read(vm, header, fields->immutable_data) : header;
	struct debug_info info = {
		.pcs = base + vm_read(vm, header, fields->pcs_offset),
		.scopes =
			read_address(vm, header, fields->scopes_begin, base, fields->scopes_offset),
	};

	info.pcs_end =
		is_apart ? info.scopes : header + vm_read(vm, header, fields->dependencies_offset);
	if (fields->metadata_offset.size)
		info.metadata = header + vm_read(vm, header, fields->metadata_offset) +
				(is_apart ? vm_read(vm, header, fields->data_offset) : 0);
	else
		info.metadata = vm_read(vm, header, fields->mutable_data) +
				vm_read(vm, header, fields->relocation_size);
	return info;
}

/* The offset of the innermost scope at exactly this offset in the code, or 0. */
static uint32_t find_scope(struct hotspot_vm *vm, const struct debug_info *info, int64_t offset)
{
	uint64_t record_size = vm->fields.pc_record.offset;
	uint64_t low = 0, high = MIN(info->pcs_end - info->pcs, MAX_BLOB_SIZE) / record_size;

	while (low < high) {
		uint64_t middle = (low + high) / 2, record = info->pcs + middle * record_size;
		int64_t found = vm_read(vm, record, vm->fields.pc_offset);

		if (found == offset)
			return vm_read(vm, record, vm->fields.pc_scope);
		if (found < offset)
			low = middle + 1;
		else
			high = middle;
	}
	return 0;
}

/* A scope has its caller's offset, and then its method's index and its bci, both plus 1. */
static bool read_scopes(struct java_code *code, const struct blob *blob,
			const struct debug_info *info, uint32_t scope, uint64_t time_ns,
			struct call_site *site)
{
	struct hotspot_vm *vm = code->vm;
	uint64_t address = 0;

	for (int i = 0; scope && i < MAX_INLINED; i++) {
		uint64_t next = info->scopes + scope;

		scope = vm_read_compressed(vm, &next);

		uint64_t index = vm_read_compressed(vm, &next) - 1ULL;
		uint32_t bci = vm_read_compressed(vm, &next);

		address = remote_u64(&vm->remote, info->metadata + index * sizeof(uint64_t));

		const struct java_method *method =
			remote_check(&vm->remote) ?
				java_methods_get(&code->methods, vm, address, time_ns) :
				NULL;

		if (!method)
			return false;
		overlay_add(&site->overlay, method->function,
			    java_method_line(method, bci ? bci - 1 : 0), 0);
		site->since_ns = MAX(site->since_ns, method->since_ns);
	}
	return !scope && address == blob->method;
}

enum site_finding java_code_site(struct java_code *code, struct blob *blob, uint64_t address,
				 uint64_t time_ns, const struct call_site **site)
{
	vector_for_each(known, &blob->sites) {
		*site = known;
		if (known->address == address)
			return SITE_FOUND;
	}

	struct debug_info info = find_debug_info(code->vm, blob->extent.start);
	uint32_t scope = find_scope(code->vm, &info, address - blob->code);
	struct call_site found = { .address = address };

	if (!remote_check(&code->vm->remote))
		return SITE_UNREADABLE;
	if (!scope)
		return SITE_NOT_A_CALL;
	if (!read_scopes(code, blob, &info, scope, time_ns, &found)) {
		overlay_release(&found.overlay);
		return SITE_UNREADABLE;
	}
	code->nr_site_frames += found.overlay.frames.len;
	*site = vector_add(&blob->sites, found);
	return SITE_FOUND;
}
