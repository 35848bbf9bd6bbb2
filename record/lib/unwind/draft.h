/*
 * A table in the making. Each source of rules adds one layer of rows, in order of address, and a
 * layer counts only where the earlier ones have no rule.
 */
#pragma once

#include "base/map.h"
#include "unwind/table.h"

/* The numbers of the rules that have only a kind are those kinds. */
typedef uint32_t rule_number;

typedef VECTOR(struct row) row_vector;

enum { NR_RECENT_RULES = 1024 };

struct recent_rule {
	uint64_t hash; /* of what the rule was made from */
	rule_number number;
};

struct draft {
	const struct machine *machine;
	uint64_t base; /* the linker's address that rows count from */
	row_vector rows, layer, spare;
	VECTOR(struct rule) rules;
	VECTOR(struct save) saves;
	struct map numbers; /* of rule_number, by struct draft_rule */
	struct recent_rule recent[NR_RECENT_RULES]; /* a cache for the sources, by hash */
};

/* Up to its last save it is a key, and so has no padding. */
struct draft_rule {
	struct rule rule;
	struct save saves[MAX_REGISTERS + 1];
};

struct draft draft_new(const struct machine *machine, uint64_t base);
void draft_release(struct draft *draft);

/* A RULE_STEP whose CFA is the stack pointer plus `offset`. */
struct draft_rule draft_rule_from_sp(const struct draft *draft, int32_t offset);
void draft_rule_save(struct draft_rule *rule, unsigned int number, unsigned int base,
		     int32_t offset);
rule_number draft_number(struct draft *draft, const struct draft_rule *rule);
/* For code that has saved nothing, and has put `pushed` bytes on the stack since it was called. */
rule_number draft_frameless(struct draft *draft, int32_t pushed);

/* The rule holds from this address on. A row before the layer's last one is ignored. */
void draft_add_row(struct draft *draft, uint64_t address, rule_number rule);
void draft_end_layer(struct draft *draft);

/* Sources check this as they go, and stop. */
bool draft_is_too_large(const struct draft *draft);

/* `header` has the segments. */
struct rule_table *draft_finish(const struct draft *draft, struct table_header header);
