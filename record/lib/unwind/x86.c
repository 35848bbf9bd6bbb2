#include "unwind/x86.h"

#include <stdbool.h>
#include <string.h>
#include <sys/param.h>

enum { LONGEST = 15, WORD = 8, RSP = 4, RBP = 5, MEMORY = 16, REX_W = 8, REX_R = 4, REX_B = 1 };

/*
 * What follows each opcode:
 *
 *	.  nothing	b  1 byte	w  2 bytes	e  3 bytes	d  4 bytes	a  8 bytes
 *	z  2 or 4 bytes, and v  2, 4 or 8 bytes, by the operand size
 *	m  a ModRM	B  a ModRM and b		Z  a ModRM and z
 *	t  a ModRM, and for a `test` b or z		p  it is a prefix	x  it is invalid
 */
/* clang-format off */
static const char plain_forms[] = "mmmmbzxxmmmmbzxx" "mmmmbzxxmmmmbzxx"
				  "mmmmbzpxmmmmbzpx" "mmmmbzpxmmmmbzpx"
				  "pppppppppppppppp" "................"
				  "xxxmppppzZbB...." "bbbbbbbbbbbbbbbb"
				  "BZxBmmmmmmmmmmmm" "..........x....."
				  "aaaa....bz......" "bbbbbbbbvvvvvvvv"
				  "BBw.xxBZe.w..bx." "mmmmxxx.mmmmmmmm"
				  "bbbbbbbbddxb...." "p.pp..tt......mm";
/* After 0f. */
static const char escaped_forms[] = "mmmmx.....x.xmxx" "mmmmmmmmmmmmmmmm"
				    "mmmmxxxxmmmmmmmm" "......x.xxxxxxxx"
				    "mmmmmmmmmmmmmmmm" "mmmmmmmmmmmmmmmm"
				    "mmmmmmmmmmmmmmmm" "BBBBmmm.mmmmmmmm"
				    "dddddddddddddddd" "mmmmmmmmmmmmmmmm"
				    "...mBmmm...mBmmm" "mmmmmmmmmmBmmmmm"
				    "mmBmBBBm........" "mmmmmmmmmmmmmmmm"
				    "mmmmmmmmmmmmmmmm" "mmmmmmmmmmmmmmmm";
/* clang-format on */

enum map { PLAIN, ESCAPED, ESCAPED_38, ESCAPED_3A };

struct parts {
	const uint8_t *next;
	uint8_t rex, opcode;
	bool is_16_bit;
	unsigned int map;
	unsigned int reg, rm; /* registers; rm may be MEMORY */
	bool is_at_rsp; /* that memory is at rsp + displacement */
	int64_t displacement, immediate;
};

static int64_t take_number(struct parts *parts, unsigned int size)
{
	uint64_t value;
	unsigned int unused = 64 - 8 * size;

	memcpy(&value, parts->next, sizeof(value));
	parts->next += size;
	return size ? (int64_t)(value << unused) >> unused : 0;
}

/* Returns the opcode's form. */
static char take_opcode(struct parts *parts)
{
	for (int i = 0; i < LONGEST && plain_forms[*parts->next] == 'p'; i++, parts->next++) {
		parts->rex = *parts->next >> 4 == 4 ? *parts->next : 0;
		parts->is_16_bit |= *parts->next == 0x66;
	}

	const uint8_t *first = parts->next;

	if (*first == 0x0f) {
		parts->map = first[1] == 0x38 ? ESCAPED_38 :
			     first[1] == 0x3a ? ESCAPED_3A :
						ESCAPED;
		parts->next += parts->map == ESCAPED ? 1 : 2;
	} else if (*first == 0xc5) { /* the short VEX prefix */
		parts->map = ESCAPED;
		parts->next += 2;
	} else if (*first == 0xc4 || *first == 0x62) { /* the long one, and EVEX */
		parts->map = first[1] & 7 ?: ESCAPED_38;
		parts->next += *first == 0xc4 ? 3 : 4;
	}
	parts->opcode = *parts->next++;
	if (parts->map > ESCAPED)
		return parts->map == ESCAPED_3A ? 'B' : 'm';
	return (parts->map == PLAIN ? plain_forms : escaped_forms)[parts->opcode];
}

static void take_modrm(struct parts *parts)
{
	uint8_t modrm = *parts->next++, mode = modrm >> 6, base = modrm & 7;

	parts->reg = (modrm >> 3 & 7) | (parts->rex & REX_R ? 8 : 0);
	parts->rm = mode == 3 ? base | (parts->rex & REX_B ? 8 : 0) : MEMORY;
	if (mode == 3)
		return;
	if (base == RSP) {
		parts->is_at_rsp = (*parts->next & 0x3f) == 0x24 && !(parts->rex & 3);
		base = *parts->next++ & 7;
	}
	parts->displacement = take_number(parts, mode == 1 ? 1 : mode || base == RBP ? 4 : 0);
}

static unsigned int immediate_size(const struct parts *parts, char form)
{
	bool is_wide = parts->rex & REX_W;
	unsigned int usual = parts->is_16_bit && !is_wide ? 2 : 4;

	switch (form) {
	case 'b':
	case 'B':
		return 1;
	case 'w':
		return 2;
	case 'e':
		return 3;
	case 'd':
		return 4;
	case 'a':
		return 8;
	case 'z':
	case 'Z':
		return usual;
	case 'v':
		return is_wide ? 8 : usual;
	case 't':
		return (parts->reg & 7) > 1 ? 0 : parts->opcode & 1 ? usual : 1;
	default:
		return 0;
	}
}

static struct x86_instruction does(enum x86_effect effect, int64_t operand)
{
	return (struct x86_instruction){ effect, 0, operand };
}

/* For the plain opcodes that move or compute. */
static struct x86_instruction effect_on_registers(const struct parts *parts)
{
	unsigned int opcode = parts->opcode, reg = parts->reg, rm = parts->rm;
	bool is_arithmetic = opcode < 0x38 && (opcode & 5) == 1;

	if ((opcode == 0x81 || opcode == 0x83) && rm == RSP && reg != 7) {
		bool adds = reg == 0, subtracts = reg == 5;

		return does(adds || subtracts ? X86_GROWS_STACK : X86_SETS_SP,
			    adds ? -parts->immediate : parts->immediate);
	}
	if (opcode == 0x8d && reg == RSP)
		return does(parts->is_at_rsp ? X86_GROWS_STACK : X86_SETS_SP, -parts->displacement);
	if (opcode == 0x89 && reg == RBP && parts->is_at_rsp && parts->rex & REX_W)
		return does(X86_STORES_FP, parts->displacement);
	if (!is_arithmetic && opcode != 0x87 && opcode != 0x89 && opcode != 0x8b)
		return does(X86_NOTHING, 0);

	unsigned int to = opcode & 2 ? reg : rm, from = opcode & 2 ? rm : reg;

	if (to == RSP || (opcode == 0x87 && from == RSP))
		return does(X86_SETS_SP, 0);
	if (to == RBP && from == RSP && !is_arithmetic)
		return does(X86_COPIES_SP_TO_FP, 0);
	return does(to == RBP && from == RBP && (opcode | 2) == 0x33 ? X86_CLEARS_FP : X86_NOTHING,
		    0);
}

static struct x86_instruction plain_effect(const struct parts *parts)
{
	bool names_fp = (parts->opcode & 7) == RBP && !(parts->rex & REX_B);

	switch (parts->opcode) {
	case 0x50 ... 0x57:
		return does(names_fp ? X86_PUSHES_FP : X86_GROWS_STACK, WORD);
	case 0x58 ... 0x5f:
		return does(names_fp ? X86_POPS_FP : X86_GROWS_STACK, -WORD);
	case 0x68:
	case 0x6a:
	case 0x9c:
		return does(X86_GROWS_STACK, WORD);
	case 0x8f:
	case 0x9d:
		return does(X86_GROWS_STACK, -WORD);
	case 0x70 ... 0x7f:
	case 0xe0 ... 0xe3:
		return does(X86_BRANCHES, parts->immediate);
	case 0x90:
		return does(parts->rex & REX_B ? X86_NOTHING : X86_PADDING, 0);
	case 0xc2:
	case 0xc3:
		return does(X86_RETURNS, 0);
	case 0xc8:
		return does(X86_SETS_SP, 0);
	case 0xc9:
		return does(X86_LEAVES, 0);
	case 0xcc:
	case 0xf4:
		return does(X86_TRAPS, 0);
	case 0xe8:
		return does(X86_CALLS, parts->immediate);
	case 0xe9:
	case 0xeb:
		return does(X86_JUMPS, parts->immediate);
	case 0xff:
		return does(parts->reg == 2 ? X86_CALLS_POINTER :
			    parts->reg == 4 ? X86_JUMPS_POINTER :
			    parts->reg == 6 ? X86_GROWS_STACK :
					      X86_NOTHING,
			    WORD);
	default:
		return effect_on_registers(parts);
	}
}

static struct x86_instruction effect_of(const struct parts *parts)
{
	if (parts->map == PLAIN)
		return plain_effect(parts);
	if (parts->map != ESCAPED)
		return does(X86_NOTHING, 0);
	return does(parts->opcode >> 4 == 8 ? X86_BRANCHES :
		    parts->opcode == 0x0b   ? X86_TRAPS :
		    parts->opcode == 0x1f   ? X86_PADDING :
					      X86_NOTHING,
		    parts->immediate);
}

struct x86_instruction x86_decode(const uint8_t *bytes, size_t size)
{
	/* The steps above check no bounds: no series of bytes takes them this far. */
	uint8_t padded[48];
	struct parts parts = { .next = bytes };

	if (size < sizeof(padded)) {
		memset(padded, 0, sizeof(padded));
		bytes = parts.next = memcpy(padded, bytes, size);
	}

	char form = take_opcode(&parts);

	if (form == 'm' || form == 'B' || form == 'Z' || form == 't')
		take_modrm(&parts);
	parts.immediate = take_number(&parts, immediate_size(&parts, form));

	struct x86_instruction instruction = effect_of(&parts);

	instruction.size = parts.next - bytes;
	if (form == 'x' || instruction.size > MIN(size, LONGEST))
		return (struct x86_instruction){ X86_INVALID, 1, 0 };
	return instruction;
}
