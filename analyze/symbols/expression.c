#include "analyze/symbols/expression.h"

#include <dwarf.h>

enum { MAX_DEPTH = 16 };

/* For an operation that pushes a value and takes none. */
static bool operand(const Dwarf_Op *op, const struct registers *registers, uint64_t cfa,
		    uint64_t *value)
{
	uint64_t number = op->number, offset = 0;

	switch (op->atom) {
	case DW_OP_lit0 ... DW_OP_lit31:
		*value = op->atom - DW_OP_lit0;
		return true;
	case DW_OP_const1u ... DW_OP_consts:
		*value = op->number;
		return true;
	case DW_OP_call_frame_cfa:
		*value = cfa;
		return true;
	case DW_OP_breg0 ... DW_OP_breg31:
		number = op->atom - DW_OP_breg0;
		offset = op->number;
		break;
	case DW_OP_bregx:
		offset = op->number2;
		break;
	case DW_OP_regx:
		break;
	default:
		return false;
	}
	if (!register_get(registers, number, value))
		return false;
	*value += offset;
	return true;
}

static bool combine(uint8_t atom, uint64_t *left, uint64_t right)
{
	switch (atom) {
	case DW_OP_plus:
		*left += right;
		return true;
	case DW_OP_minus:
		*left -= right;
		return true;
	case DW_OP_mul:
		*left *= right;
		return true;
	case DW_OP_and:
		*left &= right;
		return true;
	case DW_OP_shl:
		*left = right < 64 ? *left << right : 0;
		return true;
	case DW_OP_ge:
		*left = (int64_t)*left >= (int64_t)right;
		return true;
	default:
		return false;
	}
}

bool expression_evaluate(struct expression expression, const struct registers *registers,
			 struct stack_copy *stack, uint64_t cfa, uint64_t *result)
{
	uint64_t values[MAX_DEPTH];
	size_t depth = 0;

	for (size_t i = 0; i < expression.count; i++) {
		const Dwarf_Op *op = &expression.operations[i];

		if (depth < MAX_DEPTH && operand(op, registers, cfa, &values[depth]))
			depth++;
		else if ((depth && op->atom == DW_OP_drop) ||
			 (depth >= 2 && combine(op->atom, &values[depth - 2], values[depth - 1])))
			depth--;
		else if (depth && op->atom == DW_OP_plus_uconst)
			values[depth - 1] += op->number;
		else if (!depth || op->atom != DW_OP_deref ||
			 !stack_copy_read(stack, values[depth - 1], &values[depth - 1]))
			return false;
	}
	if (depth)
		*result = values[depth - 1];
	return depth;
}
