#include "record/stacks/runtimes/hotspot_methods.h"

#include "base/clock.h"
#include "record/stacks/runtimes/hotspot_layout.h"

enum { MAX_SYMBOL = 512, MAX_LINES = 2048 };

/* An agent that redefines a class frees its old methods, and no counter shows that. */
#define TRUSTED_NS (5 * NSEC_PER_SEC)

const struct function_family java_method_family = { "java", "[java]" };
const struct function_family java_stub_family = { "jit", "[java]" };

static void release(struct java_method *method)
{
	function_put(TAKE(method->function));
	vector_release(&method->lines);
}

void java_methods_clear(struct map *methods)
{
	map_for_each(struct java_method, method, methods)
		release(method);
	map_clear(methods);
}

/* False if it is empty or has a control character, as freed memory may. */
static bool read_symbol(struct hotspot_vm *vm, uint64_t symbol, char text[MAX_SYMBOL])
{
	uint64_t size = vm_read(vm, symbol, vm->fields.symbol_length);

	size = size < MAX_SYMBOL ? size : MAX_SYMBOL - 1;
	remote_read(&vm->remote, symbol + vm->fields.symbol_body.offset, text, size);
	text[size] = 0;
	for (size_t i = 0; i < size; i++)
		if ((unsigned char)text[i] < ' ')
			return false;
	return size > 0;
}

static bool read_constant(struct hotspot_vm *vm, uint64_t pool, uint64_t index,
			  char text[MAX_SYMBOL])
{
	const struct vm_fields *fields = &vm->fields;
	uint64_t tags = vm_read(vm, pool, fields->pool_tags);
	uint64_t slot = pool + fields->pool_header.offset + index * sizeof(uint64_t);

	return index < vm_read(vm, pool, fields->pool_length) &&
	       remote_number(&vm->remote, tags + FIRST_TAG + index, 1) == TAG_UTF8 &&
	       read_symbol(vm, remote_u64(&vm->remote, slot) & ~1ULL, text);
}

static struct function *read_function(struct hotspot_vm *vm, uint64_t const_method)
{
	const struct vm_fields *fields = &vm->fields;
	uint64_t pool = vm_read(vm, const_method, fields->constants);
	uint64_t holder = vm_read(vm, pool, fields->pool_holder);
	uint64_t source = fields->pool_source.size ? vm_read(vm, pool, fields->pool_source) :
						     vm_read(vm, holder, fields->class_source);
	char name[2 * MAX_SYMBOL], file[MAX_SYMBOL];

	if (!read_symbol(vm, vm_read(vm, holder, fields->class_name), name))
		return NULL;

	char *end = name;

	for (; *end; end++)
		if (*end == '/')
			*end = '.';
	*end++ = '.';
	if (!read_constant(vm, pool, vm_read(vm, const_method, fields->name_index), end))
		return NULL;
	return function_new(&java_method_family, name,
			    read_constant(vm, pool, source, file) ? file : "");
}

static uint32_t read_signed(struct hotspot_vm *vm, uint64_t *address)
{
	uint32_t value = vm_read_compressed(vm, address);

	return value >> 1 ^ -(value & 1);
}

/* The table follows the bytecode. A byte has both steps, or announces two numbers, or ends it. */
static void read_lines(struct hotspot_vm *vm, struct java_method *method)
{
	uint64_t next = method->bytecode.start + method->bytecode.size;
	struct java_line entry = { 0 };

	while (method->lines.len < MAX_LINES) {
		uint8_t steps = remote_number(&vm->remote, next++, 1);

		if (!steps)
			return;
		entry.bci += steps == 0xff ? read_signed(vm, &next) : steps >> 3;
		entry.line += steps == 0xff ? read_signed(vm, &next) : steps & 7;
		vector_add(&method->lines, entry);
	}
	method->lines.len = 0;
}

static struct java_method read_method(struct hotspot_vm *vm, uint64_t address)
{
	const struct vm_fields *fields = &vm->fields;
	uint64_t const_method = vm_read(vm, address, fields->const_method);
	struct java_method method = {
		.function = read_function(vm, const_method),
		.bytecode = { const_method + fields->const_header.offset,
			      vm_read(vm, const_method, fields->code_size) },
	};

	if (method.function && vm_read(vm, const_method, fields->const_flags) & HAS_LINE_TABLE)
		read_lines(vm, &method);
	method.since_ns = hotspot_vm_poll(vm);
	if (!remote_check(&vm->remote))
		release(&method);
	return method;
}

const struct java_method *java_methods_get(struct map *methods, struct hotspot_vm *vm,
					   uint64_t address, uint64_t time_ns)
{
	struct java_method *known = map_get_u64(methods, address, NULL);
	uint64_t trusted_ns = vm->unload_counter ? TRUSTED_NS : 0;

	if (known->function && known->checked_ns > vm->unloaded_ns &&
	    known->checked_ns + trusted_ns >= time_ns)
		return known;

	struct java_method method = read_method(vm, address);

	if (vm->remote.is_gone && known->function && known->checked_ns > vm->unloaded_ns) {
		release(&method);
		return known;
	}

	/* An unloaded class stays readable for a while, so only a later sample proves it alive. */
	method.checked_ns = vm->unloaded_ns <= time_ns ? method.since_ns : 0;
	if (known->function && method.function && known->function->hash == method.function->hash)
		method.since_ns = known->since_ns;
	release(known);
	*known = method;
	return method.function ? known : NULL;
}

/* The table is in the order of the source, not of the bytecode. */
uint32_t java_method_line(const struct java_method *method, uint32_t bci)
{
	struct java_line best = { 0 };

	vector_for_each(entry, &method->lines)
		if (entry->bci <= bci && entry->bci >= best.bci)
			best = *entry;
	return best.line;
}
