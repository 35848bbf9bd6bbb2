/* Python frames. BPF walks them at each sample, once it has been told about the process. */
#pragma once

#include "record/stacks/runtimes/language.h"

struct language *python_new(struct session *session, struct notebook *notebook);
