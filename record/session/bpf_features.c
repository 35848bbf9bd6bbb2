#include "record/session/bpf_features.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <gelf.h>

#include "base/memory.h"

enum { PROBE_LOG_SIZE = 4096 };

/*
 * The helpers that came after Linux 5.7, which has all else that cgrec needs. Those that a loader
 * can do without are not here: it asks bpf_has_helper(), and turns their callers off.
 */
static const struct {
	enum bpf_func_id helper;
	const char *description;
} newer_helpers[] = {
	{ BPF_FUNC_ringbuf_output, "BPF ring buffers (Linux 5.8)" },
	{ BPF_FUNC_get_task_stack, "bpf_get_task_stack (Linux 5.9)" },
	{ BPF_FUNC_get_current_task_btf, "bpf_get_current_task_btf (Linux 5.11)" },
	{ BPF_FUNC_task_storage_get, "BPF task storage (Linux 5.13)" },
	{ BPF_FUNC_task_pt_regs, "bpf_task_pt_regs (Linux 5.15)" },
};

static const struct bpf_insn exchange = { BPF_STX | BPF_ATOMIC | BPF_DW, BPF_REG_10, BPF_REG_0, -8,
					  BPF_XCHG };

DEFINE_AUTO(Elf *, elf_end)

/* Whether the verifier rejects a program with these words in its log. */
static bool is_rejected(const struct bpf_insn *program, size_t len, const char *words)
{
	char log[PROBE_LOG_SIZE] = "";
	struct bpf_prog_load_opts options = {
		.sz = sizeof(options), .log_buf = log, .log_size = sizeof(log), .log_level = 1
	};
	AUTO_CLOSE int fd = bpf_prog_load(BPF_PROG_TYPE_RAW_TRACEPOINT, NULL, "Dual BSD/GPL",
					  program, len, &options);

	return fd < 0 && errno != EPERM && errno != EMFILE && strstr(log, words);
}

/* libbpf_probe_bpf_helper() would also say no to a helper of another type of program. */
bool bpf_has_helper(enum bpf_func_id helper)
{
	const struct bpf_insn program[] = {
		{ .code = BPF_JMP | BPF_CALL, .imm = helper },
		{ .code = BPF_JMP | BPF_EXIT },
	};

	return !is_rejected(program, ARRAY_SIZE(program), "invalid func");
}

static bool has_atomic_exchange(void)
{
	const struct bpf_insn program[] = {
		{ .code = BPF_ALU64 | BPF_MOV | BPF_K, .dst_reg = BPF_REG_0 },
		{ .code = BPF_ST | BPF_MEM | BPF_DW, .dst_reg = BPF_REG_10, .off = exchange.off },
		exchange,
		{ .code = BPF_JMP | BPF_EXIT },
	};

	return !is_rejected(program, ARRAY_SIZE(program), "");
}

static bool has_instruction(Elf *object, uint8_t code, int32_t immediate)
{
	for (Elf_Scn *section = NULL; (section = elf_nextscn(object, section));) {
		const Elf_Data *data = elf_getdata(section, NULL);
		struct bpf_insn instruction;
		GElf_Shdr header;

		if (!data || !gelf_getshdr(section, &header) || !(header.sh_flags & SHF_EXECINSTR))
			continue;
		for (size_t done = 0; done < data->d_size; done += sizeof(instruction)) {
			memcpy(&instruction, (const char *)data->d_buf + done, sizeof(instruction));
			/* A call with a source register leads to one of our own functions. */
			if (instruction.code == code && instruction.imm == immediate &&
			    (BPF_CLASS(code) != BPF_JMP || !instruction.src_reg))
				return true;
		}
	}
	return false;
}

static void add_to_list(char **list, const char *item)
{
	free(EXCHANGE(*list, *list ? xasprintf("%s, %s", *list, item) : xstrdup(item)));
}

char *bpf_missing_features(const struct bpf_object_skeleton *skeleton)
{
	AUTO_FREE char *bytes = xmemdup(skeleton->data, skeleton->data_sz);
	AUTO(elf_end) Elf *object = elf_memory(bytes, skeleton->data_sz);
	char *list = NULL;

	for (size_t i = 0; i < ARRAY_SIZE(newer_helpers); i++)
		if (has_instruction(object, BPF_JMP | BPF_CALL, newer_helpers[i].helper) &&
		    !bpf_has_helper(newer_helpers[i].helper))
			add_to_list(&list, newer_helpers[i].description);
	if (has_instruction(object, exchange.code, exchange.imm) && !has_atomic_exchange())
		add_to_list(&list, "BPF atomic exchange (Linux 5.12, on arm64 5.18)");
	return list;
}
