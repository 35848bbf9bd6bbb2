#include "record/session/bpf_calls.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static int __attribute__((format(printf, 2, 0)))
print_log(enum libbpf_print_level level, const char *format, va_list args)
{
	return level == LIBBPF_DEBUG ? 0 : vfprintf(stderr, format, args);
}

void bpf_set_up_log(void)
{
	libbpf_set_print(getenv("CGREC_BPF_LOG") ? print_log : NULL);
}

int fail_bpf(struct error *err, const char *step)
{
	int cause = errno;
	const char *remedy = "CGREC_BPF_LOG=1 shows why";

	if (cause == EPERM)
		remedy = "run as root, or with CAP_BPF and CAP_PERFMON";
	else if (cause == EMFILE)
		remedy = "raise `ulimit -n`";
	else if (access("/sys/kernel/btf/vmlinux", R_OK) < 0)
		remedy = "it takes a kernel with CONFIG_DEBUG_INFO_BTF, and /sys mounted";
	fail(err, "cannot %s a BPF program: %s (%s)", step, strerror(cause), remedy);
	err->code = cause;
	return -1;
}

void bpf_widen_lru(struct bpf_map *map)
{
	enum { RESERVED_PER_CPU = 128 }; /* LOCAL_FREE_TARGET in bpf_lru_list.c */
	int nr_cpus = libbpf_num_possible_cpus();

	if (nr_cpus > 0)
		bpf_map__set_max_entries(map,
					 bpf_map__max_entries(map) + RESERVED_PER_CPU * nr_cpus);
}

int bpf_run_here(const struct bpf_program *program, struct error *err)
{
	struct bpf_test_run_opts run = { .sz = sizeof(run) };

	return bpf_prog_test_run_opts(bpf_program__fd(program), &run) < 0 ? fail_bpf(err, "run") :
									    0;
}
