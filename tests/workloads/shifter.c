/*
 * Changes what its addresses and its pid stand for. While it runs a function, its comm is that
 * function's name, so the kernel says which name each sample must have.
 *
 * usage: shifter STEP...
 *   run MS               runs fn_template() for that much CPU time; tests rename it in copies
 *   load LIBRARY MS      the same in a library built from this file, which is then closed
 *   jit SLOT NAME MS     adds a line to its perf map, or a record to its jitdump, and runs the code
 *   hide SLOT NAME MS    runs the code, and tells nobody
 *   memory KIND          where JIT code goes: anonymous, shared, memfd, heap, or a file's path
 *   dump                 from now on it writes jit-PID.dump
 *   sh COMMAND           with its pid in $PPID
 *   fork PID COUNT       a child takes the next COUNT words; it gets that pid unless PID is 0
 *   exec PROGRAM         which takes the rest
 */
#include <dlfcn.h>
#include <err.h>
#include <fcntl.h>
#include <linux/sched.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define CODE_ADDRESS ((void *)0x7000000000) /* the same in every process */
#define ALL_ACCESS (PROT_READ | PROT_WRITE | PROT_EXEC)

enum { SLOT_SIZE = 256, CODE_SIZE = 1 << 16 };

extern const char __start_template[], __stop_template[];
void run(long milliseconds);

static char *code;
static FILE *dump;

static __attribute__((section("template"), noinline, no_stack_protector)) void fn_template(void)
{
	for (volatile int i = 0; i < 200000; i++)
		continue;
}

static void burn(void (*function)(void), const char *name, long milliseconds)
{
	prctl(PR_SET_NAME, name);
	for (clock_t end = clock() + milliseconds * (CLOCKS_PER_SEC / 1000); clock() < end;)
		function();
	prctl(PR_SET_NAME, "between");
}

void run(long milliseconds)
{
	burn(fn_template, "fn_template", milliseconds);
}

static void load(const char *path, long milliseconds)
{
	void *library = dlopen(path, RTLD_NOW);

	if (!library)
		errx(1, "%s", dlerror());
	((void (*)(long))dlsym(library, "run"))(milliseconds);
	dlclose(library);
}

static void map_code(const char *kind)
{
	static _Alignas(CODE_SIZE) char data[CODE_SIZE];
	int fd = !strcmp(kind, "memfd") ? memfd_create("code", 0) :
		 strchr(kind, '/')	? open(kind, O_RDWR | O_CREAT, 0600) :
					  -1;
	int flags =
		!strcmp(kind, "anonymous") || strstr(kind, "private") ? MAP_PRIVATE : MAP_SHARED;

	if (fd >= 0 && ftruncate(fd, CODE_SIZE) < 0)
		err(1, "%s", kind);
	if (!strcmp(kind, "heap"))
		code = mprotect(data, CODE_SIZE, ALL_ACCESS) ? MAP_FAILED : data;
	else
		code = mmap(CODE_ADDRESS, CODE_SIZE, ALL_ACCESS,
			    flags | MAP_FIXED | (fd < 0 ? MAP_ANONYMOUS : 0), fd, 0);
	if (code == MAP_FAILED)
		err(1, "%s", kind);
}

static FILE *open_own(const char *prefix, const char *suffix)
{
	char path[64];

	snprintf(path, sizeof(path), "%s%d%s", prefix, getpid(), suffix);

	FILE *file = fopen(path, "a+e");

	if (!file)
		err(1, "%s", path);
	return file;
}

static void start_dump(void)
{
	const uint32_t header[10] = { 0x4A695444, 1, sizeof(header), 0, 0, getpid() };

	dump = open_own("jit-", ".dump");
	fwrite(header, sizeof(header), 1, dump);
	if (fflush(dump) ||
	    mmap(NULL, 1, PROT_READ | PROT_EXEC, MAP_PRIVATE, fileno(dump), 0) == MAP_FAILED)
		err(1, "the jitdump");
}

static void add_record(const char *slot, const char *name)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);

	struct {
		uint32_t type, size;
		uint64_t time_ns;
		uint32_t pid, tid;
		uint64_t vma, address, code_size, index;
	} record = { .size = sizeof(record) + strlen(name) + 1 + SLOT_SIZE,
		     .time_ns = now.tv_sec * 1000000000ULL + now.tv_nsec,
		     .pid = getpid(),
		     .tid = getpid(),
		     .vma = (uintptr_t)slot,
		     .address = (uintptr_t)slot,
		     .code_size = SLOT_SIZE,
		     .index = ftell(dump) };

	fwrite(&record, sizeof(record), 1, dump);
	fwrite(name, strlen(name) + 1, 1, dump);
	fwrite(slot, SLOT_SIZE, 1, dump);
	fflush(dump);
}

static void add_line(const char *slot, const char *name)
{
	FILE *map = open_own("/tmp/perf-", ".map");

	fprintf(map, "%lx %x %s\n", (unsigned long)slot, SLOT_SIZE, name);
	fclose(map);
}

static long number(const char *word)
{
	return strtol(word, NULL, 10);
}

static void jit(char **words)
{
	if (!code)
		map_code("anonymous");

	char *slot = code + number(words[1]) * SLOT_SIZE;

	memcpy(slot, __start_template, (size_t)__stop_template - (size_t)__start_template);
	__builtin___clear_cache(slot, slot + SLOT_SIZE);
	if (!strcmp(words[0], "jit"))
		(dump ? add_record : add_line)(slot, words[2]);
	burn((void (*)(void))slot, words[2], number(words[3]));
}

/* Returns how many words to skip. */
static long fork_as(pid_t pid, long count, char **words)
{
	struct clone_args args = { .exit_signal = SIGCHLD,
				   .set_tid = pid ? (uintptr_t)&pid : 0,
				   .set_tid_size = pid != 0 };
	long child = syscall(SYS_clone3, &args, sizeof(args));
	int status;

	if (!child) {
		words[count] = NULL;
		dump = NULL;
		return 0;
	}
	if (child < 0 || waitpid(child, &status, 0) < 0 || status)
		errx(1, "child %d failed", pid);
	return count;
}

/* Returns how many words it took. */
static long take_step(char **words)
{
	if (!strcmp(*words, "run"))
		return run(number(words[1])), 2;
	if (!strcmp(*words, "load"))
		return load(words[1], number(words[2])), 3;
	if (!strcmp(*words, "jit") || !strcmp(*words, "hide"))
		return jit(words), 4;
	if (!strcmp(*words, "memory"))
		return map_code(words[1]), 2;
	if (!strcmp(*words, "dump"))
		return start_dump(), 1;
	if (!strcmp(*words, "fork"))
		return 3 + fork_as(number(words[1]), number(words[2]), words + 3);
	if (!strcmp(*words, "sh") && system(words[1]) == 0) /* NOLINT(cert-env33-c) */
		return 2;
	if (!strcmp(*words, "exec"))
		execv(words[1], words + 1);
	errx(1, "%s %s failed", words[0], words[1]);
}

int main(int argc, char **argv)
{
	for (argv += argc > 0; *argv;)
		argv += take_step(argv);
	return 0;
}
