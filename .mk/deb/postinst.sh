#!/bin/sh
# The units are neither enabled nor started. Those that run are moved to the new programs.
set -e
if [ "$1" = configure ] && [ -z "${DPKG_ROOT:-}" ] && [ -d /run/systemd/system ]; then
	systemctl daemon-reload || true
	systemctl try-restart cgrec.service cganalyze-follow.service || true
fi
