#!/bin/bash
# Installs those of the named Debian packages that are missing; by default, the ones that the tests need.
set -euo pipefail

(($#)) || set -- mosquitto mosquitto-clients openssl ffmpeg chromium systemd git python3-gi \
    gir1.2-gst-rtsp-server-1.0 gstreamer1.0-tools gstreamer1.0-plugins-base gstreamer1.0-plugins-good

if ! command -v apt-get >/dev/null; then
    echo "No apt here. Install what your system calls: $*" >&2
    exit 0
fi
missing=()
for package; do
    [[ $(dpkg-query --show --showformat='${db:Status-Status}' "$package" 2>/dev/null) == installed ]] || missing+=("$package")
done
((${#missing[@]})) || exit 0

as_root=()
((EUID == 0)) || as_root=(sudo)
"${as_root[@]}" apt-get update -qq
"${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -qq --yes --no-install-recommends "${missing[@]}"
