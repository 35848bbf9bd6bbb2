#!/bin/sh
# The unit is neither enabled nor started. One that runs is moved to the new program.
set -e
if [ "$1" = configure ] && [ -z "${DPKG_ROOT:-}" ] && [ -d /run/systemd/system ]; then
	systemctl daemon-reload || true
	systemctl try-restart cgrec.service || true
fi
