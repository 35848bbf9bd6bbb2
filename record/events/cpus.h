/* Sets of CPUs, in the notation of sysfs and of -C: 0,2-5. */
#pragma once

#include <stdbool.h>

#include "base/error.h"
#include "base/vector.h"

enum { MAX_CPUS = 8192 }; /* the kernel's own limit */

typedef VECTOR(int) cpu_list; /* ascending, each once */

/* Adds to what the list holds. False if the text is no list of CPUs. */
bool cpus_parse(cpu_list *cpus, const char *text);
int cpus_read_online(cpu_list *cpus, struct error *err);
bool cpus_contain(const cpu_list *cpus, int cpu);
void cpus_add(cpu_list *cpus, int cpu);
/* The caller frees it. */
char *cpus_text(const cpu_list *cpus);
