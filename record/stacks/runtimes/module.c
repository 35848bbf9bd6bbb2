#include "record/stacks/runtimes/module.h"

#include <elf.h>
#include <string.h>

enum {
	SMALLEST_PAGE = 4096,
	MAX_PAGES_TO_HEADER = 64, /* lld leaves a gap of up to 64 KiB after each segment */
	MAX_SEGMENTS = 64,
	MAX_DYNAMIC_ENTRIES = 512,
	MAX_HASH_CHAIN = 256,
	MAX_SYMBOL_NAME = 64,
};

/* Version 1, with a 32-bit count and a table of 32-bit offsets: all that linkers write. */
enum { FRAME_INDEX_FORMAT = 0x3b031b01, FRAME_INDEX_COUNT = 8, FRAME_INDEX_TABLE = 12 };

static void read_dynamic(struct module *module, uint64_t address, uint64_t header)
{
	for (int i = 0; i < MAX_DYNAMIC_ENTRIES; i++) {
		Elf64_Dyn entry;

		remote_read(module->remote, address + i * sizeof(entry), &entry, sizeof(entry));

		/* glibc relocates these in place, and musl does not. */
		uint64_t value = entry.d_un.d_ptr + (entry.d_un.d_ptr < header ? module->bias : 0);

		if (entry.d_tag == DT_NULL)
			return;
		if (entry.d_tag == DT_SYMTAB)
			module->symbols = value;
		else if (entry.d_tag == DT_STRTAB)
			module->strings = value;
		else if (entry.d_tag == DT_GNU_HASH)
			module->gnu_hash = value;
		else if (entry.d_tag == DT_HASH)
			module->sysv_hash = value;
	}
}

static void read_segments(struct module *module, const Elf64_Ehdr *header, uint64_t address)
{
	for (int i = 0; i < header->e_phnum && i < MAX_SEGMENTS; i++) {
		Elf64_Phdr segment;

		remote_read(module->remote, address + header->e_phoff + i * sizeof(segment),
			    &segment, sizeof(segment));
		if (segment.p_type == PT_LOAD && !segment.p_offset)
			module->bias = address - segment.p_vaddr;
		else if (segment.p_type == PT_DYNAMIC)
			read_dynamic(module, module->bias + segment.p_vaddr, address);
		else if (segment.p_type == PT_GNU_EH_FRAME)
			module->frame_index = module->bias + segment.p_vaddr;
	}
}

bool module_find(struct module *module, struct remote *remote, uint64_t near)
{
	*module = (struct module){ .remote = remote };
	for (int i = 0; i < MAX_PAGES_TO_HEADER; i++) {
		uint64_t address = near - near % SMALLEST_PAGE - i * SMALLEST_PAGE;
		Elf64_Ehdr header;

		remote_read(remote, address, &header, sizeof(header));
		if (!remote_check(remote) || memcmp(header.e_ident, ELFMAG, SELFMAG) != 0)
			continue;
		if (header.e_ident[EI_CLASS] == ELFCLASS64)
			read_segments(module, &header, address);
		return remote_check(remote) && module->symbols && module->strings;
	}
	return false;
}

static struct extent symbol_if_named(const struct module *module, uint32_t index, const char *name)
{
	char found[MAX_SYMBOL_NAME];
	Elf64_Sym symbol;

	remote_read(module->remote, module->symbols + index * sizeof(symbol), &symbol,
		    sizeof(symbol));
	remote_text(module->remote, module->strings + symbol.st_name, found, sizeof(found));
	if (symbol.st_shndx == SHN_UNDEF || strcmp(found, name) != 0)
		return (struct extent){ 0 };
	return (struct extent){ module->bias + symbol.st_value, symbol.st_size };
}

static uint32_t word_at(const struct module *module, uint64_t table, uint64_t index)
{
	return remote_s32(module->remote, table + index * sizeof(uint32_t));
}

/* The table has a head of four words, a Bloom filter, the buckets and a hash for each symbol. */
static struct extent find_by_gnu_hash(const struct module *module, const char *name)
{
	uint64_t table = module->gnu_hash;
	uint32_t nr_buckets = word_at(module, table, 0), first = word_at(module, table, 1);
	uint64_t buckets = 4 + 2ULL * word_at(module, table, 2);
	uint32_t hash = 5381;
	struct extent symbol = { 0 };

	for (const char *next = name; *next; next++)
		hash = hash * 33 + *next;

	uint32_t index = nr_buckets ? word_at(module, table, buckets + hash % nr_buckets) : 0;

	for (int i = 0; index && !symbol.start && i < MAX_HASH_CHAIN; i++) {
		uint32_t entry = word_at(module, table, buckets + nr_buckets + index - first);

		if ((entry | 1) == (hash | 1))
			symbol = symbol_if_named(module, index, name);
		index = entry & 1 ? 0 : index + 1;
	}
	return symbol;
}

/* The table has two counts, the buckets and a link for each symbol. */
static struct extent find_by_sysv_hash(const struct module *module, const char *name)
{
	uint64_t table = module->sysv_hash;
	uint32_t nr_buckets = word_at(module, table, 0), hash = 0;
	struct extent symbol = { 0 };

	for (const char *next = name; *next; next++) {
		hash = (hash << 4) + *next;
		hash = (hash ^ (hash >> 24 & 0xf0)) & 0x0fffffff;
	}

	uint32_t index = nr_buckets ? word_at(module, table, 2ULL + hash % nr_buckets) : 0;

	for (int i = 0; index && !symbol.start && i < MAX_HASH_CHAIN; i++) {
		symbol = symbol_if_named(module, index, name);
		index = word_at(module, table, 2ULL + nr_buckets + index);
	}
	return symbol;
}

struct extent module_symbol(const struct module *module, const char *name)
{
	return module->gnu_hash ? find_by_gnu_hash(module, name) : find_by_sysv_hash(module, name);
}

static uint64_t function_start(const struct module *module, uint64_t index)
{
	return module->frame_index +
	       (int32_t)word_at(module, module->frame_index + FRAME_INDEX_TABLE, 2 * index);
}

struct extent module_function(const struct module *module, uint64_t address)
{
	if (!module->frame_index || word_at(module, module->frame_index, 0) != FRAME_INDEX_FORMAT)
		return (struct extent){ 0 };

	uint64_t count = word_at(module, module->frame_index + FRAME_INDEX_COUNT, 0);
	uint64_t low = 0, high = count;

	while (low < high) {
		uint64_t middle = (low + high) / 2;

		if (function_start(module, middle) <= address)
			low = middle + 1;
		else
			high = middle;
	}
	if (!low || low == count)
		return (struct extent){ 0 };

	uint64_t start = function_start(module, low - 1);

	return (struct extent){ start, function_start(module, low) - start };
}
