/*
 * Meters measure what samples cannot: counts, sleeps, waits, throttling and the lives of cgroups.
 * Each is an add-on of the session. One that the user asked for fails the recording if it cannot
 * work; one that is on by default leaves a caveat instead.
 */
#pragma once

#include "record/session/session.h"

/* Adds to the session what its options ask for. */
int meters_join(struct session *session, struct error *err);
