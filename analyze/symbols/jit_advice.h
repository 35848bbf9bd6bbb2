/* The runtimes that make code at run time, and the setting that makes each one name it. */
#pragma once

/* Lower numbers are better evidence: a program may also map a library that has a JIT of its own. */
enum { UNKNOWN_RUNTIME = 100 };

/* The runtime that a mapped file belongs to. */
int jit_runtime_of(const char *path);

/* NULL for UNKNOWN_RUNTIME. */
const char *jit_runtime_name(int runtime);

/* What to do about code without a map. `map` is the path that the process would write, or NULL. */
char *jit_advice(int runtime, const char *map);
