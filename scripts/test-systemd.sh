#!/bin/bash
# Runs install.sh and the units under a real systemd, in a Debian 12 container with a network of its own.
# It needs root, debootstrap, systemd-container and a network, and takes some ten minutes.
# The camera is a recording, and the pins are tests/support/board/lgpio.py under the real gpiozero.
set -Eeuo pipefail
cd "$(dirname "$0")/.."

RELEASED=29159d1
LINES=/var/lib/catchsort/lines
PAGE=http://127.0.0.1:8080
cache=${XDG_CACHE_HOME:-$HOME/.cache}/catchsort
base=${BASE:-$cache/bookworm}

say() { echo "$(date +%T) $*"; }

inside() { nsenter --target "$init" --all env -i PATH=/usr/local/bin:/usr/sbin:/usr/bin HOME=/root "$@"; }

# In the container, but with this machine's network, for apt and pip.
online() {
    nsenter --target "$init" --mount --pid --uts --ipc --cgroup env -i PATH=/usr/local/bin:/usr/sbin:/usr/bin \
        HOME=/root DEBIAN_FRONTEND=noninteractive PIP_CERT=/root/certificates.pem "$@"
}

# expect WHAT COMMAND...: the command must succeed within two minutes.
expect() {
    local what=$1 deadline=$((SECONDS + 120))
    shift
    until "$@" >/dev/null 2>&1; do
        ((SECONDS < deadline)) || { say "FAILED: $what" && false; }
        sleep 1
    done
    say "ok: $what"
}

boot() {
    if [[ ! -e $base/etc/os-release ]]; then
        mkdir -p "$base"
        debootstrap --variant=minbase --include=systemd,systemd-sysv,dbus,udev,python3,ca-certificates,procps bookworm "$base"
    fi
    root=$(mktemp -d "$base.XXXXXX")
    trap finish EXIT
    cp -a "$base/." "$root"
    cp /etc/ssl/certs/ca-certificates.crt "$root/root/certificates.pem"
    cp --remove-destination /etc/{resolv.conf,hosts} "$root/etc"
    apt-config dump | grep -iE '^Acquire::(Check-|https?::Proxy)' >"$root/etc/apt/apt.conf.d/host" || true
    mkdir -p "$root"/src/{released,new,broken} "$cache/container-pip"
    git archive $RELEASED | tar -xC "$root/src/released"
    for copy in new broken; do
        git ls-files --cached --others --exclude-standard | tar -cT - | tar -xC "$root/src/$copy"
    done
    # It passes the installer's checks and tells systemd that it is ready, and only then fails.
    sed -i 's/^\( *\)notify("READY=1")$/&\n\1time.sleep(2)\n\1raise RuntimeError/' \
        "$root/src/broken/device/catchsort/station/daemon.py"

    SYSTEMD_NSPAWN_UNIFIED_HIERARCHY=1 systemd-nspawn --quiet --boot --directory "$root" --machine deck-1 \
        --register=no --keep-unit --private-network --resolv-conf=off --link-journal=no --console=passive \
        --bind "$cache/container-pip:/root/.cache/pip" &
    container=$!
    expect "the container has started" pgrep --parent $container --exact systemd
    init=$(pgrep --parent $container --exact systemd)
    expect "systemd is up" inside systemctl is-active multi-user.target
}

finish() {
    local status=$?
    if ((status)) && [[ -n ${init:-} ]]; then
        inside journalctl --no-pager --lines 60 || true
        [[ -z ${KEEP:-} ]] || { say "Left running: nsenter --target $init --all; kill $container ends it" && return; }
    fi
    [[ -z ${container:-} ]] || { kill "$container" && wait "$container"; } || true
    rm -rf --one-file-system "$root"
}

set_up_station() {
    inside catchsort simulate --out /etc/catchsort/belt.mp4 --animals 100 --per-hour 2400 --width 480 --height 270 --fps 20 >/dev/null
    chmod 644 "$root"/etc/catchsort/belt.*
    install -m 644 "$(find tests/released/$RELEASED/station/models -name '*.onnx' | sort | head -1)" "$root/etc/catchsort/model.onnx"
    cat >"$root/etc/catchsort/catchsort.toml" <<TOML
source = "/etc/catchsort/belt.mp4"
model = "model.onnx"
state = "/var/lib/catchsort"
belt = { direction = "right", mm_per_px = 1 }
broker = { url = "mqtt://localhost" }
gate = { distance_mm = 400, chip = 15, pins = { pass = 17, reject = 27 } }
TOML
    inside install -d -o catchsort $LINES
    mkdir -p "$root/etc/systemd/system/catchsort.service.d"
    printf '[Service]\nEnvironment=%s\n' "${FAKE_BOARD[*]}" >"$root/etc/systemd/system/catchsort.service.d/board.conf"
    inside systemctl daemon-reload
    inside systemctl start catchsort
}
FAKE_BOARD=(PYTHONPATH=/src/new/tests/support/board "FAKE_LINES=$LINES")

fetch() {
    inside python3 -c '
import base64, sys, urllib.request as web
login = "Basic " + base64.b64encode(b"crew:" + sys.argv[2].encode()).decode()
print(web.urlopen(web.Request(sys.argv[1], headers={"Authorization": login})).read().decode())
' "$PAGE/$1" "${2:-$(cat "$root/etc/catchsort/credentials/dashboard-password")}"
}
counted() { fetch metrics | awk '/^catchsort_animals_by_lane_total/ { sum += $NF } END { print sum + 0 }'; }
counts_past() { (($(counted) > $1)); }
keeps_counting() { expect "$1" counts_past $(($(counted) + 2)); }
station() { inside systemctl show --value --property "$1" catchsort; }
release() { readlink "$root/opt/catchsort/current"; }
logged() { inside journalctl --unit catchsort | grep "$1"; }
gate_is_open() { grep -qs 1 "$root$LINES"/15.*; }
gate_rests() { ! gate_is_open; }
refuses() { ! fetch metrics "$1"; }

first_event() {
    inside python3 -c '
import sqlite3
log = sqlite3.connect("file:/var/lib/catchsort/events.db?mode=ro", uri=True)
print(log.execute("SELECT * FROM events ORDER BY 1 LIMIT 1").fetchall()[0])'
}

# Leaves the station frozen, with a pin high.
freeze_with_the_gate_open() {
    local pid deadline=$((SECONDS + 120))
    while ((SECONDS < deadline)); do
        if gate_is_open; then
            pid=$(station MainPID)
            inside kill -STOP "$pid"
            sleep 0.2
            if gate_is_open; then return; fi
            inside kill -CONT "$pid"
        fi
        sleep 0.05
    done
    say "FAILED: the gate never opened" && false
}

upgrades() {
    local old code event before
    online /src/released/systemd/install.sh --dashboard >/dev/null
    set_up_station
    keeps_counting "$RELEASED installs, and its dashboard counts"
    old=$(release) code=$(inside catchsort pair) event=$(first_event)

    if online /src/broken/systemd/install.sh; then say "FAILED: a broken release was kept" && false; fi
    expect "a failed upgrade goes back" test "$(release)" = "$old"
    expect "with its units" cmp "$root"/{src/released/systemd,etc/systemd/system}/catchsort-dashboard.service
    keeps_counting "and $RELEASED counts on"

    before=$(counted)
    online /src/new/systemd/install.sh
    expect "an upgrade switches" test "$(release)" != "$old"
    expect "and keeps the dashboard's counts" test "$(counted)" -ge "$before"
    expect "and the station's events and pairing code" test "$(first_event) $(inside catchsort pair)" = "$event $code"
    keeps_counting "and counts on"
}

faults() {
    freeze_with_the_gate_open
    expect "the watchdog ends a frozen station" logged "Watchdog timeout"
    keeps_counting "and it counts again"

    # With no restart, only ExecStopPost can put the gate at rest.
    printf '[Service]\nRestart=no\n' >"$root/etc/systemd/system/catchsort.service.d/once.conf"
    inside systemctl daemon-reload
    freeze_with_the_gate_open
    inside kill -KILL "$(station MainPID)"
    expect "a killed station's gate is parked" gate_rests
    expect "by the unit alone" inside systemctl is-failed catchsort
    rm "$root/etc/systemd/system/catchsort.service.d/once.conf"
    inside systemctl daemon-reload
}

upkeep() {
    local old
    inside env --chdir /root "${FAKE_BOARD[@]}" catchsort doctor --fire --report report.zip || true
    expect "the doctor saves its picture" test -s "$root/root/catchsort-doctor.jpg"
    inside python3 -m zipfile --extract /root/report.zip /root/report
    expect "and finds a gate" grep -E '^gate +ok' "$root/root/report/findings.txt"
    expect "its report has the log" grep "Watchdog timeout" "$root/root/report/log.txt"

    old=$(cat "$root/etc/catchsort/credentials/dashboard-password")
    echo "a new password" >"$root/etc/catchsort/credentials/dashboard-password"
    expect "the dashboard takes a new password" fetch metrics
    expect "and refuses the old one" refuses "$old"
}

first_install_without_a_network() {
    online /src/new/systemd/install.sh --fetch /root/stick
    inside systemctl disable --quiet --now catchsort catchsort-dashboard
    rm -rf "$root"/{etc,opt,var/lib,var/lib/private,etc/systemd/system}/catchsort*
    inside bash /root/stick/install.sh --dashboard
    inside systemctl start catchsort
    expect "a new station without its camera says so" logged "no USB camera"
    sleep 15
    expect "and is left running" test "$(station NRestarts) $(station ActiveState)" = "0 active"
    inside systemctl stop catchsort
    expect "and stops cleanly" test "$(station Result)" = success
    expect "its dashboard answers" fetch metrics
    inside systemd-analyze security --no-pager | grep catchsort
}

boot
upgrades
faults
upkeep
first_install_without_a_network
say "All passed."
