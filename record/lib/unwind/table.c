#include "unwind/table.h"

#include <sys/param.h>

enum { FEWEST_RECENT_BITS = 6, MOST_RECENT_BITS = 15, ROWS_PER_RECENT = 8, ROWS_PER_STRETCH = 16 };

uint64_t rules_size(const struct table_header *header)
{
	return sizeof(*header) + header->nr_rows * sizeof(struct row) +
	       header->nr_rules * sizeof(struct rule) + header->nr_saves * sizeof(struct save);
}

/* A search over all rows would miss the cache at every step. The rows may be out of order. */
static void index_rows(struct rule_table *table, uint32_t nr_rows)
{
	uint64_t last = nr_rows ? table->rows[nr_rows - 1].address : 0;
	uint32_t row = 0;

	while (last >> table->stretch_shift > nr_rows / ROWS_PER_STRETCH)
		table->stretch_shift++;
	table->nr_stretches = (last >> table->stretch_shift) + 1;
	table->rows_before = xcalloc(table->nr_stretches + 1, sizeof(*table->rows_before));
	for (uint64_t i = 1; i < table->nr_stretches; i++) {
		while (row < nr_rows && table->rows[row].address < i << table->stretch_shift)
			row++;
		table->rows_before[i] = row;
	}
	table->rows_before[table->nr_stretches] = nr_rows;
}

struct rule_table *rules_adopt(void *block, size_t size)
{
	AUTO_FREE struct table_header *header = block;
	unsigned int bits = FEWEST_RECENT_BITS;

	if (size < sizeof(*header) || size != rules_size(header) ||
	    !machine_of_elf(header->elf_machine))
		return NULL;
	while (bits < MOST_RECENT_BITS && header->nr_rows / ROWS_PER_RECENT >> bits)
		bits++;

	struct rule_table *table = NEW(struct rule_table);

	table->machine = machine_of_elf(header->elf_machine);
	table->size = size;
	table->rows = (const void *)(header + 1);
	table->rules = (const void *)(table->rows + header->nr_rows);
	table->saves = (const void *)(table->rules + header->nr_rules);
	table->recent = xcalloc(1 << bits, sizeof(*table->recent));
	table->recent_shift = 64 - bits;
	index_rows(table, header->nr_rows);
	table->header = TAKE(header);
	return table;
}

void rules_free(struct rule_table *table)
{
	if (!table)
		return;
	free(table->recent);
	free(table->rows_before);
	free(table->header);
	free(table);
}

static uint32_t search_rows(const struct rule_table *table, uint32_t address)
{
	size_t stretch = MIN((uint64_t)address >> table->stretch_shift, table->nr_stretches - 1);
	size_t low = table->rows_before[stretch], high = table->rows_before[stretch + 1];

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (table->rows[middle].address <= address)
			low = middle + 1;
		else
			high = middle;
	}
	return low ? table->rows[low - 1].rule : UINT32_MAX;
}

static bool is_sound(const struct rule_table *table, uint32_t number)
{
	return number < table->header->nr_rules &&
	       (uint64_t)table->rules[number].first_save + table->rules[number].nr_saves <=
		       table->header->nr_saves &&
	       table->rules[number].nr_saves <= MAX_REGISTERS + 1;
}

const struct rule *rules_find(const struct rule_table *table, uint64_t offset)
{
	static const struct rule no_rule = { RULE_NONE };
	uint64_t *slot = &table->recent[offset * 0x9e3779b97f4a7c15 >> table->recent_shift];
	uint64_t recent = __atomic_load_n(slot, __ATOMIC_RELAXED);

	if (recent && recent >> 32 == offset)
		return &table->rules[(uint32_t)recent];
	for (size_t i = 0; i < MAX_CODE_SEGMENTS; i++) {
		const struct code_segment *segment = &table->header->segments[i];

		if (offset - segment->offset >= segment->size)
			continue;

		uint32_t number = search_rows(table, segment->address + offset - segment->offset);

		if (!is_sound(table, number))
			break;
		if (offset <= UINT32_MAX)
			__atomic_store_n(slot, offset << 32 | number, __ATOMIC_RELAXED);
		return &table->rules[number];
	}
	return &no_rule;
}
