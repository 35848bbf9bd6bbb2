/* The stubs through which a file calls into others, which no symbol table lists. */
#pragma once

#include "analyze/symbols/elf_file.h"
#include "analyze/symbols/ranges.h"

/* Where the stubs lie, sorted. This is cheap, whereas plt_read() reads every relocation. */
range_vector plt_sections(const struct elf_file *file);

/*
 * The sorted stubs of an x86-64 or arm64 file, each with the name of the function it leads to.
 * `functions` are the file's own, to name the implementations that are chosen at run time.
 */
range_vector plt_read(const struct elf_file *file, const range_vector *functions);
