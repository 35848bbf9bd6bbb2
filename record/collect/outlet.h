/* What all parts of the collector's process share. */
#pragma once

#include "base/diagnostics.h"
#include "record/collect/channel.h"
#include "record/collect/guard.h"

struct outlet {
	struct channel *channel; /* for notes */
	struct diagnostics diagnostics;
	struct guard *guard;
};
