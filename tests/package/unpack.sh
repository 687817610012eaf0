#!/bin/bash
# unpack.sh PACKAGES FOLDER: extracts the Debian package of a finished build into FOLDER. It is made in PACKAGES
# unless it is there already, under a umask that must not show in it.
set -euo pipefail
cd "$(dirname "$(readlink -f "$0")")/../.."
compgen -G "$1/bulkhead_*.deb" >/dev/null || (umask 077 && cpack --config build/CPackConfig.cmake -B "$1")
dpkg-deb --extract "$1"/bulkhead_*.deb "$2"
