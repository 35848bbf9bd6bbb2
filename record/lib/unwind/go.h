/*
 * Rules for Go code, which has no .eh_frame. It keeps frame pointers, but not in small leaves and
 * prologues. The runtime's own table has the size of the frame at every instruction.
 */
#pragma once

#include <libelf.h>

#include "unwind/draft.h"

/* Returns whether the file has such a table. */
bool go_add_layer(struct draft *draft, Elf *elf);
