#pragma once

#include "record/session.h"

/* Adds to the session what its options ask for. */
int meters_join(struct session *session, struct error *err);
