/* Finds out how BPF can tell an interrupt from the task that it interrupted. */
#pragma once

#include "bpf/offcpu.h"

struct interrupt_layout interrupt_layout_find(void);
