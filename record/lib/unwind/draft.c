#include "unwind/draft.h"

#include <sys/param.h>

struct draft draft_new(const struct machine *machine, uint64_t base)
{
	struct draft draft = { machine, base, .numbers = MAP_OF(rule_number) };

	for (int kind = RULE_NONE; kind < RULE_STEP; kind++)
		vector_add(&draft.rules, (struct rule){ .kind = kind });
	return draft;
}

void draft_release(struct draft *draft)
{
	vector_release(&draft->rows);
	vector_release(&draft->layer);
	vector_release(&draft->spare);
	vector_release(&draft->rules);
	vector_release(&draft->saves);
	map_clear(&draft->numbers);
}

struct draft_rule draft_rule_from_sp(const struct draft *draft, int32_t offset)
{
	return (struct draft_rule){ .rule = { .kind = RULE_STEP,
					      .base = draft->machine->stack_pointer,
					      .index = NO_REGISTER,
					      .offset = offset } };
}

void draft_rule_save(struct draft_rule *rule, unsigned int number, unsigned int base,
		     int32_t offset)
{
	rule->saves[rule->rule.nr_saves++] = (struct save){ number, base, false, offset };
}

rule_number draft_number(struct draft *draft, const struct draft_rule *rule)
{
	size_t size = sizeof(rule->rule) + rule->rule.nr_saves * sizeof(*rule->saves);
	bool is_new;
	rule_number *number = map_get(&draft->numbers, rule, size, &is_new);

	if (is_new) {
		*number = draft->rules.len;
		vector_add(&draft->rules, rule->rule)->first_save = draft->saves.len;
		vector_append(&draft->saves, rule->saves, rule->rule.nr_saves);
	}
	return *number;
}

rule_number draft_frameless(struct draft *draft, int32_t pushed)
{
	struct draft_rule rule = draft_rule_from_sp(draft, pushed);

	if (!draft->machine->has_link_register) {
		rule.rule.offset += 8;
		draft_rule_save(&rule, draft->machine->return_address, REGISTER_CFA, -8);
	}
	return draft_number(draft, &rule);
}

static void append_row(row_vector *rows, struct row row)
{
	if (rows->len && rows->items[rows->len - 1].address == row.address)
		rows->len--;
	if (row.rule != (rows->len ? rows->items[rows->len - 1].rule : RULE_NONE))
		vector_add(rows, row);
}

void draft_add_row(struct draft *draft, uint64_t address, rule_number rule)
{
	row_vector *layer = &draft->layer;

	address = MIN(address - MIN(address, draft->base), UINT32_MAX);
	if (!layer->len || layer->items[layer->len - 1].address <= address)
		append_row(layer, (struct row){ address, rule });
}

void draft_end_layer(struct draft *draft)
{
	row_vector *upper = &draft->rows, *lower = &draft->layer, merged = draft->spare;
	rule_number upper_rule = RULE_NONE, lower_rule = RULE_NONE;

	if (!upper->len || !lower->len) {
		if (lower->len)
			*lower = EXCHANGE(*upper, *lower);
		return;
	}
	merged.len = 0;
	vector_reserve(&merged, upper->len + lower->len);
	for (size_t u = 0, l = 0; u < upper->len || l < lower->len;) {
		bool is_upper =
			l == lower->len ||
			(u < upper->len && upper->items[u].address <= lower->items[l].address);
		struct row row = is_upper ? upper->items[u++] : lower->items[l++];

		*(is_upper ? &upper_rule : &lower_rule) = row.rule;
		append_row(&merged, (struct row){ row.address, upper_rule ?: lower_rule });

		/* Most layers are small, and most rows pass unchanged. */
		uint32_t next = l < lower->len ? lower->items[l].address : UINT32_MAX;

		for (; is_upper && !lower_rule && u < upper->len && upper->items[u].address < next;
		     u++)
			merged.items[merged.len++] = upper->items[u];
		if (is_upper)
			upper_rule = upper->items[u - 1].rule;
	}
	draft->spare = EXCHANGE(*upper, merged);
	lower->len = 0;
}

static struct table_header with_sizes(const struct draft *draft, struct table_header header)
{
	header.elf_machine = draft->machine->elf_machine;
	header.nr_rows = draft->rows.len + draft->layer.len;
	header.nr_rules = draft->rules.len;
	header.nr_saves = draft->saves.len;
	return header;
}

bool draft_is_too_large(const struct draft *draft)
{
	return sizeof(struct table_header) +
		       (draft->rows.len + draft->layer.len) * sizeof(struct row) +
		       draft->rules.len * sizeof(struct rule) +
		       draft->saves.len * sizeof(struct save) >
	       MAX_TABLE_SIZE;
}

struct rule_table *draft_finish(const struct draft *draft, struct table_header header)
{
	header = with_sizes(draft, header);

	size_t size = rules_size(&header);
	byte_vector block = { xcalloc(1, size), 0, size };

	vector_append(&block, &header, sizeof(header));
	vector_append(&block, draft->rows.items, draft->rows.len * sizeof(struct row));
	vector_append(&block, draft->rules.items, draft->rules.len * sizeof(struct rule));
	vector_append(&block, draft->saves.items, draft->saves.len * sizeof(struct save));
	return rules_adopt(block.items, block.len);
}
