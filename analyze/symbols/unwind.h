/* What symbols_unwind() keeps between samples: for each place, how to step out of its frame. */
#pragma once

struct unwinder;

void unwinder_free(struct unwinder *unwinder);
