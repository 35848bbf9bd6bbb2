#include "base/sandbox.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/audit.h>
#include <linux/capability.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <string.h>
#include <sys/param.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#include "base/file.h"
#include "base/memory.h"
#include "base/text.h"
#include "base/vector.h"

void close_other_descriptors(const int *kept, size_t count)
{
	/* close_range() needs Linux 5.9. */
	AUTO(closedir) DIR *list = opendir("/proc/self/fd");
	uint64_t fd;

	for (const struct dirent *entry; list && (entry = readdir(list));) {
		bool is_kept = !text_to_u64(entry->d_name, &fd) || (int)fd == dirfd(list);

		for (size_t i = 0; i < count && !is_kept; i++)
			is_kept = (int)fd == kept[i];
		if (!is_kept)
			close(fd);
	}
}

static int lower_limit(int resource, rlim_t value)
{
	struct rlimit limit;

	if (getrlimit(resource, &limit) < 0)
		return -1;
	limit.rlim_cur = limit.rlim_max = MIN(value, limit.rlim_cur);
	return setrlimit(resource, &limit);
}

static int set_limits(struct sandbox_limits limits)
{
	AUTO_FREE char *status = file_read(AT_FDCWD, "/proc/self/status", MAX_KERNEL_FILE, NULL);
	const char *line = status ? strstr(status, "\nVmData:") : NULL;
	rlim_t heap_now = line ? strtoull(line + strlen("\nVmData:"), NULL, 10) * 1024 : 0;

	if (lower_limit(RLIMIT_CORE, 0) < 0 || lower_limit(RLIMIT_CPU, limits.cpu_seconds) < 0)
		return -1;
	return lower_limit(RLIMIT_DATA, heap_now + limits.heap_bytes);
}

static int drop_capabilities(void)
{
	struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct none[_LINUX_CAPABILITY_U32S_3] = { 0 };

	return syscall(SYS_capset, &header, none);
}

#if defined(__x86_64__) || defined(__aarch64__)
#ifdef __x86_64__
#define NATIVE_CALLS AUDIT_ARCH_X86_64
#else
#define NATIVE_CALLS AUDIT_ARCH_AARCH64
#endif

#define LOAD(member) BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, member))
#define ALLOW(name)                                            \
	BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_##name, 0, 1), \
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)

static int install_filter(void)
{
	struct sock_filter filter[] = {
		LOAD(arch),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, NATIVE_CALLS, 1, 0),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
		LOAD(nr),
		ALLOW(read),
		ALLOW(pread64),
		ALLOW(write),
		ALLOW(close),
		ALLOW(brk),
		ALLOW(mmap),
		ALLOW(mremap),
		ALLOW(munmap),
		ALLOW(madvise),
		ALLOW(exit_group),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
	};

	return prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER,
		     &(struct sock_fprog){ ARRAY_SIZE(filter), filter });
}
#else
static int install_filter(void)
{
	errno = ENOTSUP;
	return -1;
}
#endif

int sandbox_enter(struct sandbox_limits limits, struct error *err)
{
	if (set_limits(limits) < 0 || drop_capabilities() < 0 ||
	    prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) < 0 || install_filter() < 0)
		return fail_errno(err, "cannot confine the process that parses files");
	return 0;
}
