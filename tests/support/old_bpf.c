/*
 * Preloaded into cgrec, this plays a kernel whose BPF helpers end at the number $LAST_BPF_HELPER.
 * Calls of later ones get a number that no kernel has. The real verifier then rejects those that it
 * reaches, as the older one would.
 */
#include <dlfcn.h>
#include <linux/bpf.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { NO_HELPER = 1 << 20, NR_ARGUMENTS = 6 };

/* NOLINTBEGIN(performance-no-int-to-ptr): a system call has its addresses as numbers */
static long load_as_old(long (*real)(long, ...), union bpf_attr *attr, long size)
{
	const void *asked = (const void *)(uintptr_t)attr->insns;
	struct bpf_insn *program = calloc(attr->insn_cnt, sizeof(*program));
	long last = strtol(getenv("LAST_BPF_HELPER") ?: "", NULL, 10);

	if (!program)
		abort();
	memcpy(program, asked, attr->insn_cnt * sizeof(*program));
	for (struct bpf_insn *step = program; step < program + attr->insn_cnt; step++)
		if (step->code == (BPF_JMP | BPF_CALL) && !step->src_reg && step->imm > last)
			step->imm = NO_HELPER;
	attr->insns = (uintptr_t)program;

	long result = real(SYS_bpf, BPF_PROG_LOAD, attr, size);

	attr->insns = (uintptr_t)asked;
	free(program);
	return result;
}

long syscall(long sysno, ...)
{
	long (*real)(long, ...) = dlsym(RTLD_NEXT, "syscall");
	long words[NR_ARGUMENTS];
	va_list list;

	va_start(list, sysno);
	for (int i = 0; i < NR_ARGUMENTS; i++)
		words[i] = va_arg(list, long);
	va_end(list);
	if (sysno == SYS_bpf && (int)words[0] == BPF_PROG_LOAD)
		return load_as_old(real, (union bpf_attr *)words[1], words[2]);
	return real(sysno, words[0], words[1], words[2], words[3], words[4], words[5]);
}
/* NOLINTEND(performance-no-int-to-ptr) */
