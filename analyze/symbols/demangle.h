#pragma once

/*
 * A C++ or Rust symbol as its programmer wrote it, without parameters or hashes, as perf shows it.
 * NULL for any other name. The caller frees it.
 */
char *demangle(const char *symbol);
