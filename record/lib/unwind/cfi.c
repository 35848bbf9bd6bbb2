#include "unwind/cfi.h"

#include <dwarf.h>

#include "base/radix.h"
#include "unwind/cfi_program.h"

enum { FORMAT_MASK = 0x0f, RELATION_MASK = 0x70, MAX_COMMON_ENTRIES = 1 << 16 };

/* A common information entry. */
struct common {
	uint8_t address_encoding;
	bool has_augmentation_data;
	struct cfi_program program;
};

/* A frame description entry. */
struct function {
	uint64_t start, end;
	const struct common *common;
	const void *instructions;
	size_t size;
};

struct index {
	const struct cfi_section *section;
	struct draft *draft;
	struct map commons; /* of struct common, by offset */
	VECTOR(struct function) functions;
};

static uint64_t read_number(struct cursor *entry, uint8_t encoding)
{
	switch (encoding & FORMAT_MASK) {
	case DW_EH_PE_absptr:
	case DW_EH_PE_udata8:
	case DW_EH_PE_sdata8:
		return cursor_u64(entry, "an address");
	case DW_EH_PE_udata4:
		return cursor_u32(entry, "an address");
	case DW_EH_PE_sdata4:
		return (int32_t)cursor_u32(entry, "an address");
	case DW_EH_PE_uleb128:
		return cursor_uleb128(entry, "an address");
	case DW_EH_PE_sleb128:
		return cursor_sleb128(entry, "an address");
	default:
		cursor_fail(entry, 0, "an address in a known encoding");
		return 0;
	}
}

static uint64_t read_address(const struct cfi_section *section, struct cursor *entry,
			     uint8_t encoding)
{
	uint64_t here = section->address + (entry->next - section->bytes.next);

	if (encoding & RELATION_MASK & ~DW_EH_PE_pcrel)
		cursor_fail(entry, 0, "an absolute or relative address");
	return read_number(entry, encoding) + (encoding & DW_EH_PE_pcrel ? here : 0);
}

uint64_t cfi_find_in_header(const struct cfi_section *header)
{
	struct cursor bytes = header->bytes;
	uint8_t version = cursor_u8(&bytes, "the version");
	uint8_t encoding = cursor_u8(&bytes, "the encoding");

	cursor_u16(&bytes, "the encodings of the search table");

	uint64_t address = read_address(header, &bytes, encoding);

	return version == 1 && !cursor_failed(&bytes) ? address : 0;
}

struct entry {
	bool is_common;
	uint64_t common_offset; /* if it is not */
	struct cursor body;
};

/* False at the end of the section. */
static bool next_entry(const struct cfi_section *section, struct cursor *rest, struct entry *entry)
{
	uint64_t size = cursor_u32(rest, "an entry's size"), id;
	bool is_wide = size == UINT32_MAX;

	if (is_wide)
		size = cursor_u64(rest, "an entry's size");

	uint64_t id_offset = rest->next - section->bytes.next;

	entry->body = cursor_narrow(rest, size, "an entry");
	if (is_wide && section->is_debug)
		id = cursor_u64(&entry->body, "an id");
	else
		id = cursor_u32(&entry->body, "an id");
	entry->is_common = id == (!section->is_debug ? 0 : is_wide ? UINT64_MAX : UINT32_MAX);
	entry->common_offset = section->is_debug ? id : id_offset - id;
	return !cursor_failed(&entry->body);
}

static bool read_augmentation(const char *letters, struct cursor *body, struct common *common)
{
	if (*letters != 'z')
		return !*letters;

	struct cursor data = cursor_narrow(body, cursor_uleb128(body, "a size"), "augmentation");

	common->has_augmentation_data = true;
	for (letters++; *letters; letters++) {
		if (*letters == 'R')
			common->address_encoding = cursor_u8(&data, "an encoding");
		else if (*letters == 'P')
			read_number(&data, cursor_u8(&data, "an encoding"));
		else if (*letters == 'L')
			cursor_u8(&data, "an encoding");
		else if (!strchr("SBG", *letters))
			return false;
	}
	return !cursor_failed(&data);
}

static bool read_common(struct index *index, struct cursor body, struct common *common)
{
	uint8_t version = cursor_u8(&body, "the version");
	const char *letters = cursor_string(&body, "the augmentation");

	if (version == 4)
		cursor_u16(&body, "the sizes of addresses");
	common->program.code_factor = cursor_uleb128(&body, "the code factor");
	common->program.data_factor = cursor_sleb128(&body, "the data factor");
	return cursor_u8(&body, "the return register") == index->draft->machine->return_address &&
	       read_augmentation(letters, &body, common) && !cursor_failed(&body) &&
	       cfi_program_start(&common->program, index->draft, strchr(letters, 'S'), body);
}

/* Common entries are read in their turn, not when named, so that each byte is read once. */
static void add_common(struct index *index, uint64_t offset, struct cursor body)
{
	struct common common = { 0 };

	if (index->commons.len < MAX_COMMON_ENTRIES && read_common(index, body, &common))
		*(struct common *)map_get_u64(&index->commons, offset, NULL) = common;
}

static void add_function(struct index *index, struct entry *entry)
{
	const struct common *common = map_find_u64(&index->commons, entry->common_offset);
	struct cursor *body = &entry->body;

	if (!common)
		return;

	uint64_t start = read_address(index->section, body, common->address_encoding);
	uint64_t end = start + read_number(body, common->address_encoding);

	if (common->has_augmentation_data)
		cursor_bytes(body, cursor_uleb128(body, "a size"), "augmentation");
	/* In .debug_frame, a function that the linker has discarded starts at 0. */
	if (!cursor_failed(body) && start && start < end && end > index->draft->base)
		vector_add(&index->functions,
			   (struct function){ start, end, common, body->next, cursor_left(body) });
}

void cfi_add_layer(struct draft *draft, const struct cfi_section *section)
{
	struct index index = { section, draft, .commons = MAP_OF(struct common) };
	struct cursor rest = section->bytes;
	uint64_t offset = 0, covered = 0;

	for (struct entry entry; next_entry(section, &rest, &entry);) {
		if (entry.is_common)
			add_common(&index, offset, entry.body);
		else
			add_function(&index, &entry);
		offset = rest.next - section->bytes.next;
	}
	vector_sort_by_start(&index.functions);
	vector_for_each(function, &index.functions) {
		/* The entry for a signal's return starts one byte early. */
		if (function->start + 1 < covered)
			continue;
		cfi_program_run(&function->common->program, draft, function->start, function->end,
				cursor_over(function->instructions, function->size, false));
		covered = function->end;
	}
	draft_end_layer(draft);
	vector_release(&index.functions);
	map_clear(&index.commons);
}
