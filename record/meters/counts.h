/* The meter of counts: chooses each event's method, and writes the rows of both. */
#pragma once

#include "record/session/session.h"

int counts_join(struct session *session, struct error *err);
