/* What the running kernel's BPF lacks. The answers come from the kernel, never from its version. */
#pragma once

#include <bpf/libbpf.h>

/* Also true if the kernel does not say, as when it does not let us load programs. */
bool bpf_has_helper(enum bpf_func_id helper);

/*
 * The features that an object cannot do without and the kernel lacks, each with the version of
 * Linux that has it, or NULL if there are none. The caller frees the text.
 */
char *bpf_missing_features(const struct bpf_object_skeleton *skeleton);
