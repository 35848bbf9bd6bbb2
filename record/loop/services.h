/* Does for the add-ons what they ask of the session. */
#pragma once

#include "record/loop/round.h"

struct services {
	struct session_services calls;
	struct round *round;
};

/* Makes these the services of the round's session. */
void services_init(struct services *services, struct round *round);
