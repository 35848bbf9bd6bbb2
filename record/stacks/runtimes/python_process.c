#include "record/stacks/runtimes/python_process.h"

#include <elf.h>
#include <fcntl.h>

#include "base/file.h"

static char *read_proc_file(pid_t pid, const char *name, size_t *size)
{
	AUTO_FREE char *path = xasprintf("/proc/%d/%s", pid, name);

	return file_read(AT_FDCWD, path, MAX_KERNEL_FILE, size);
}

/* Returns the start of the executable's code, or 0. The numbers are those of proc(5). */
static uint64_t read_key(pid_t pid, struct python_key *key)
{
	enum { STATE = 3, START_CODE = 26, END_CODE, START_STACK, START_DATA = 45, END_DATA };
	AUTO_FREE char *stat = read_proc_file(pid, "stat", NULL);
	char *rest = stat ? strrchr(stat, ')') : NULL;
	uint64_t fields[END_DATA + 1] = { 0 };

	for (int i = STATE - 1; rest && i <= END_DATA; i++)
		fields[i] = strtoull(strsep(&rest, " "), NULL, 10);

	uint64_t base = fields[START_CODE];

	*key = (struct python_key){ fields[END_CODE] - base, fields[START_DATA] - base,
				    fields[END_DATA] - base, fields[START_STACK] };
	return key->start_stack ? base : 0;
}

static uint64_t find_executable(pid_t pid)
{
	size_t size = 0;
	AUTO_FREE Elf64_auxv_t *entries = (void *)read_proc_file(pid, "auxv", &size);

	for (size_t i = 0; entries && i < size / sizeof(*entries); i++)
		if (entries[i].a_type == AT_PHDR)
			return entries[i].a_un.a_val;
	return 0;
}

enum python_finding python_process_examine(pid_t pid, struct remote *remote, uint64_t module,
					   const struct python_walker *walker,
					   struct python_program *program)
{
	struct python_key key;
	uint64_t base = read_key(pid, &key), start_stack = EXCHANGE(key.start_stack, 0);
	struct module found;

	if (!base)
		return PYTHON_ABSENT;
	if (walker && python_walker_find(walker, &key, program)) {
		python_program_move(program, base);
		return PYTHON_FOUND;
	}
	if (!module_find(&found, remote, module ?: find_executable(pid)))
		return PYTHON_ABSENT;

	enum python_finding finding = python_probe(&found, program);
	struct python_program relative = *program;

	if (finding != PYTHON_FOUND || !walker)
		return finding;
	python_program_move(&relative, -base);
	if (relative.loop_start[0] >= key.code_size)
		key.start_stack = start_stack;
	return python_walker_add(walker, &key, &relative) ? PYTHON_FOUND : PYTHON_ABSENT;
}
