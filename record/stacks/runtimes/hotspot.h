/* Java frames. Copies of a JVM's stacks are unwound on the reader thread, soon after the sample. */
#pragma once

#include "record/stacks/runtimes/language.h"

struct language *hotspot_new(struct session *session, struct notebook *notebook);
