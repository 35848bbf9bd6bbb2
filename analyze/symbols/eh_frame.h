/* Where a stripped file's functions begin and end. Each has an entry in .eh_frame. */
#pragma once

#include "analyze/symbols/elf_file.h"

/* `file` may be NULL, and outlives the result. */
struct eh_frame *eh_frame_new(const struct elf_file *file);
void eh_frame_free(struct eh_frame *frame);

/* False if no entry covers the address. */
bool eh_frame_function_start(const struct eh_frame *frame, uint64_t address, uint64_t *start);
