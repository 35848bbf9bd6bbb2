#!/bin/sh
# Recordings are the user's, and stay.
set -e
if [ "$1" = remove ] && [ -z "${DPKG_ROOT:-}" ] && [ -d /run/systemd/system ]; then
	systemctl disable --now cgrec.service cganalyze-follow.service || true
fi
