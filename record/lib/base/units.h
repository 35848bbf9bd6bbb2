/* Durations and sizes as users type them: in any case, with a fraction or blanks if they like. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* 500ms, 5s, 2m, 3h or 7d, up to ten years. `bare_ns` is the unit of a number that has none. */
bool duration_parse(const char *text, uint64_t bare_ns, uint64_t *duration_ns);

/* 512M or 10G, also as MB or MiB. All are powers of 1,024. */
bool size_parse(const char *text, uint64_t bare_bytes, uint64_t *bytes);
