/* From an ELF file to its table of rules. The cost is linear in the size of what is read. */
#pragma once

#include <libelf.h>

#include "unwind/table.h"

enum { MAX_CFI_SIZE = 128 << 20 }; /* of one section, unpacked */

/*
 * `debug` may be NULL, or a separate file with a .debug_frame. A file without any rules has a table
 * too. It fails for another architecture, and past MAX_CFI_SIZE or MAX_TABLE_SIZE.
 */
struct rule_table *rules_read(Elf *elf, Elf *debug, struct error *err);
