/* The names and lines of a JVM's methods, by the address of their Method. */
#pragma once

#include "base/map.h"
#include "record/stacks/runtimes/hotspot_vm.h"
#include "record/stacks/runtimes/overlay.h"

extern const struct function_family java_method_family, java_stub_family;

struct java_line {
	uint16_t bci, line; /* a bytecode index, and the line that starts there */
};

struct java_method {
	struct function *function;
	struct extent bytecode; /* empty for a native method */
	VECTOR(struct java_line) lines;
	uint64_t since_ns; /* it has been at this address at least since then */
	uint64_t checked_ns; /* it was certainly alive and here then */
};

#define NO_JAVA_METHODS MAP_OF(struct java_method)

/* Leaves them empty and usable. */
void java_methods_clear(struct map *methods);

/*
 * The method that is at an address, or NULL if what lies there is none. It is the one that a sample
 * of this time saw only if java_is_certain() says so.
 */
const struct java_method *java_methods_get(struct map *methods, struct hotspot_vm *vm,
					   uint64_t address, uint64_t time_ns);

/* Whether a method that has been in its place since then is the one that a sample saw there. */
static inline bool java_is_certain(const struct hotspot_vm *vm, uint64_t since_ns, uint64_t time_ns)
{
	return vm->unloaded_ns <= time_ns || since_ns <= time_ns;
}

/* 0 if unknown. */
uint32_t java_method_line(const struct java_method *method, uint32_t bci);
