#include "unwind/go.h"

#include "base/text.h"
#include "elf/go_table.h"

static rule_number rule_with_frame(struct draft *draft, int32_t size)
{
	const struct machine *machine = draft->machine;
	struct draft_rule rule = draft_rule_from_sp(draft, size);

	rule.rule.flags = RULE_OPTIONAL_RECORD;
	if (machine->has_link_register) {
		draft_rule_save(&rule, machine->frame_pointer, REGISTER_CFA, -size - 8);
		draft_rule_save(&rule, machine->return_address, REGISTER_CFA, -size);
	} else {
		rule.rule.offset += 8;
		draft_rule_save(&rule, machine->return_address, REGISTER_CFA, -8);
	}
	return draft_number(draft, &rule);
}

/*
 * A function that writes the stack pointer switches to the thread's own stack. Only its frame
 * pointer leads back to the goroutine; if it has no frame, it is the root of that stack.
 */
static rule_number rule_for(struct draft *draft, const struct go_function *function, int32_t size)
{
	if (size < 0 || size > INT32_MAX / 2)
		return RULE_NONE;
	if (function->flags & GO_TOP_FRAME || text_equal(function->name, "runtime.goexit"))
		return RULE_ROOT;
	/* It never returns, and the goroutine that called it may run on another thread by now. */
	if (text_equal(function->name, "runtime.mcall"))
		return RULE_ROOT;
	if (function->flags & GO_WRITES_SP)
		return size ? RULE_FRAME_POINTER : RULE_ROOT;
	return size ? rule_with_frame(draft, size) : draft_frameless(draft, 0);
}

bool go_add_layer(struct draft *draft, Elf *elf)
{
	struct go_table table;
	struct go_function function;
	/* Functions may share their values, so a small file could otherwise take very long. */
	size_t steps_left = MAX_TABLE_SIZE / sizeof(struct row);

	if (!go_table_find(elf, &table))
		return false;
	for (size_t i = 0; i < table.nr_functions; i++) {
		if (!go_function_at(&table, i, &function) || !function.sp_values)
			continue;

		struct go_values sizes = go_values_of(&table, &function, function.sp_values);

		for (; steps_left && go_values_next(&sizes) && sizes.end <= function.end;
		     steps_left--) {
			draft_add_row(draft, sizes.start, rule_for(draft, &function, sizes.value));
			draft_add_row(draft, sizes.end, RULE_NONE);
		}
	}
	draft_end_layer(draft);
	return true;
}
