#include "record/stacks/runtimes/python_probe.h"

#include <string.h>

#include "base/map.h"
#include "record/stacks/runtimes/python_layout.h"

enum { MAX_LOOP_SIZE = 1 << 20, MAX_COLD_DISTANCE = 1 << 26, MIN_COLD_JUMPS = 8 };
enum { MAX_COLD_CANDIDATES = 64 };

static unsigned int minor_version_of(const struct module *module)
{
	/* Py_Version came in 3.11. Before that, each version is known by a function that it added.
	 */
	static const struct {
		const char *symbol;
		unsigned int minor_version;
	} additions[] = {
		{ "PyGC_Enable", 10 },
		{ "PyFrame_GetCode", 9 },
		{ "PyCode_NewWithPosOnlyArgs", 8 },
	};
	uint64_t version = module_symbol(module, "Py_Version").start;

	if (version)
		return remote_number(module->remote, version + 2, 1);
	for (size_t i = 0; i < ARRAY_SIZE(additions); i++)
		if (module_symbol(module, additions[i].symbol).start)
			return additions[i].minor_version;
	return 0;
}

struct candidate {
	struct extent function;
	unsigned int nr_jumps;
};

/*
 * GCC moves the rare paths of the loop to a function of their own, which has no symbol in a
 * stripped file. It is the one into whose middle the loop's conditional jumps lead. Bytes that only
 * look like such a jump (0f 8x and 32 bits, on x86-64) do not agree on a target.
 */
static struct extent find_cold_part(const struct module *module, struct extent loop)
{
	AUTO_FREE unsigned char *code = xcalloc(loop.size, 1);
	struct candidate candidates[MAX_COLD_CANDIDATES], best = { 0 };
	size_t nr_candidates = 0;

	remote_read(module->remote, loop.start, code, loop.size);
	for (size_t end = 6; end <= loop.size; end++) {
		int32_t distance;

		if (code[end - 6] != 0x0f || (code[end - 5] & 0xf0) != 0x80)
			continue;
		memcpy(&distance, code + end - 4, sizeof(distance));

		uint64_t target = loop.start + end + distance;
		struct candidate *found = candidates;

		if (extent_has(loop, target) || llabs(distance) > MAX_COLD_DISTANCE)
			continue;
		while (found < candidates + nr_candidates && !extent_has(found->function, target))
			found++;
		if (found == candidates + MAX_COLD_CANDIDATES)
			continue;
		if (found == candidates + nr_candidates)
			candidates[nr_candidates++] =
				(struct candidate){ module_function(module, target), 0 };
		if (target != found->function.start && ++found->nr_jumps > best.nr_jumps)
			best = *found;
	}
	return best.nr_jumps >= MIN_COLD_JUMPS ? best.function : (struct extent){ 0 };
}

enum python_finding python_probe(const struct module *module, struct python_program *program)
{
	struct extent loop = module_symbol(module, "_PyEval_EvalFrameDefault");

	*program = (struct python_program){ 0 };
	if (!loop.start)
		return module_symbol(module, "PyEval_EvalFrameEx").start ? PYTHON_UNSUPPORTED :
									   PYTHON_ABSENT;
	program->layout.minor_version = minor_version_of(module);
	program->runtime = module_symbol(module, "_PyRuntime").start;
	program->code_type = module_symbol(module, "PyCode_Type").start;
	program->string_type = module_symbol(module, "PyUnicode_Type").start;
	if (!remote_check(module->remote))
		return PYTHON_ABSENT;
	if (!loop.size || loop.size > MAX_LOOP_SIZE || !program->runtime || !program->code_type ||
	    !program->string_type ||
	    !python_layout_of(program->layout.minor_version, module->remote, program->runtime,
			      &program->layout))
		return PYTHON_UNSUPPORTED;

	struct extent cold = find_cold_part(module, loop);

	program->loop_start[0] = loop.start;
	program->loop_size[0] = loop.size;
	program->loop_start[1] = cold.start;
	program->loop_size[1] = cold.size;
	return remote_check(module->remote) ? PYTHON_FOUND : PYTHON_ABSENT;
}
