#include "analyze/symbols/eh_frame.h"

#include <dwarf.h>
#include <elfutils/libdw.h>
#include <endian.h>

#include "analyze/symbols/ranges.h"
#include "base/cursor.h"
#include "base/map.h"

enum { MAX_EMPTY = 8 }; /* functions without code at one address */

/* A row of the search table in .eh_frame_hdr. Both count from that section's address. */
struct __attribute__((packed)) table_row {
	int32_t start, entry;
};

/* Reading all entries takes 10 ms for a compiler, so the linker's table goes first. */
struct eh_frame {
	uint64_t address, table_address;
	struct cursor entries;
	const struct table_row *table;
	size_t nr_rows;
	range_vector functions; /* if there is no table, as in static programs */
};

static size_t size_of_pointer(uint8_t encoding)
{
	return (encoding & 7) == DW_EH_PE_udata4 ? 4 : (encoding & 7) == DW_EH_PE_udata2 ? 2 : 8;
}

/* How the entries that refer to a CIE give their addresses. */
static uint8_t address_encoding(const Dwarf_CIE *cie)
{
	struct cursor data =
		cursor_over(cie->augmentation_data, cie->augmentation_data_size, false);

	for (const char *letter = cie->augmentation; *letter; letter++) {
		if (*letter == 'R')
			return cursor_u8(&data, "the encoding");
		if (*letter == 'L')
			cursor_u8(&data, "the encoding of the LSDA");
		if (*letter == 'P')
			cursor_bytes(&data, size_of_pointer(cursor_u8(&data, "an encoding")),
				     "the personality");
	}
	return DW_EH_PE_absptr;
}

static uint64_t take_number(struct cursor *fde, uint8_t encoding)
{
	return size_of_pointer(encoding) == 8 ? cursor_u64(fde, "a number") :
						(uint64_t)(int32_t)cursor_u32(fde, "a number");
}

static void read_entries(struct eh_frame *frame, const struct elf_file *file, Elf_Data *data)
{
	SCOPED(map_clear) struct map encodings = MAP_OF(uint8_t);
	const unsigned char *ident = file->header.e_ident;
	Dwarf_CFI_Entry entry;

	for (Dwarf_Off at = 0, next; dwarf_next_cfi(ident, data, true, at, &next, &entry) == 0;
	     at = next) {
		if (dwarf_cfi_cie_p(&entry)) {
			*(uint8_t *)map_get_u64(&encodings, at, NULL) =
				address_encoding(&entry.cie);
			continue;
		}

		const uint8_t *encoding = map_find_u64(&encodings, entry.fde.CIE_pointer);

		/* Compilers write nothing else for linked code. */
		if (!encoding || (*encoding != (DW_EH_PE_pcrel | DW_EH_PE_sdata4) &&
				  *encoding != (DW_EH_PE_pcrel | DW_EH_PE_sdata8)))
			continue;

		struct cursor fde = cursor_over(entry.fde.start, entry.fde.end - entry.fde.start,
						frame->entries.swap);
		uint64_t here = frame->address + (entry.fde.start - (uint8_t *)data->d_buf);
		uint64_t start = here + take_number(&fde, *encoding);

		vector_add(&frame->functions,
			   (struct range){ .start = start,
					   .size = range_size(
						   start, start + take_number(&fde, *encoding)) });
	}
	ranges_sort(&frame->functions);
}

static void find_table(struct eh_frame *frame, const struct elf_file *file)
{
	/* The version, then how the address of .eh_frame, the count and the rows are encoded. */
	static const uint8_t usual[] = { 1, DW_EH_PE_pcrel | DW_EH_PE_sdata4, DW_EH_PE_udata4,
					 DW_EH_PE_datarel | DW_EH_PE_sdata4 };
	struct section section = section_named(file, ".eh_frame_hdr");
	const Elf_Data *data = frame->entries.swap ? NULL : section_data(&section);
	struct cursor bytes =
		cursor_over(data ? data->d_buf : NULL, data ? data->d_size : 0, false);
	const void *head = cursor_bytes(&bytes, sizeof(usual) + sizeof(int32_t), "the head");
	size_t count = cursor_u32(&bytes, "the count");
	const void *table = cursor_bytes(&bytes, count * sizeof(struct table_row), "the table");

	if (cursor_failed(&bytes) || memcmp(head, usual, sizeof(usual)) != 0)
		return;
	frame->table_address = section.header.sh_addr;
	frame->table = table;
	frame->nr_rows = count;
}

struct eh_frame *eh_frame_new(const struct elf_file *file)
{
	struct eh_frame *frame = NEW(struct eh_frame);
	struct section section = section_named(file, ".eh_frame");
	Elf_Data *data = section_data(&section);

	if (!data)
		return frame;

	bool swap = (file->header.e_ident[EI_DATA] == ELFDATA2LSB) != (BYTE_ORDER == LITTLE_ENDIAN);

	frame->address = section.header.sh_addr;
	frame->entries = cursor_over(data->d_buf, data->d_size, swap);
	find_table(frame, file);
	if (!frame->nr_rows)
		read_entries(frame, file, data);
	return frame;
}

void eh_frame_free(struct eh_frame *frame)
{
	if (frame)
		vector_release(&frame->functions);
	free(frame);
}

static size_t count_rows_up_to(const struct eh_frame *frame, uint64_t address)
{
	int64_t wanted = address - frame->table_address;
	size_t first = 0;

	for (size_t left = frame->nr_rows; left > 1; left -= left / 2)
		first += frame->table[first + left / 2].start <= wanted ? left / 2 : 0;
	return first + (frame->nr_rows && frame->table[first].start <= wanted);
}

/* The entry must repeat the row's start. That also tells how wide its numbers are. */
static struct range range_of_row(const struct eh_frame *frame, const struct table_row *row)
{
	static const uint8_t encodings[] = { DW_EH_PE_sdata8, DW_EH_PE_sdata4 };
	uint64_t start = frame->table_address + row->start;
	uint64_t here = frame->table_address + row->entry + 2 * sizeof(uint32_t);

	for (size_t i = 0; i < ARRAY_SIZE(encodings); i++) {
		struct cursor fde = frame->entries;

		cursor_bytes(&fde, here - frame->address, "earlier bytes");
		if (here + take_number(&fde, encodings[i]) == start)
			return (struct range){
				.start = start,
				.size = range_size(start, start + take_number(&fde, encodings[i]))
			};
	}
	return (struct range){ 0 };
}

bool eh_frame_function_start(const struct eh_frame *frame, uint64_t address, uint64_t *start)
{
	const struct range *listed = ranges_find(&frame->functions, address);
	struct range function = listed ? *listed : (struct range){ 0 };

	/* An empty function has the same start as the next one, and may come after it. */
	for (size_t left = count_rows_up_to(frame, address), tries = MAX_EMPTY;
	     left && tries && !function.size; tries--)
		function = range_of_row(frame, &frame->table[--left]);
	*start = function.start;
	return address - function.start < function.size;
}
