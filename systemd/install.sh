#!/bin/bash
# Installs or upgrades a Catchsort station on Raspberry Pi OS, JetPack or another Debian with systemd.
set -Eeuo pipefail
shopt -s nullglob
umask 022

OLDEST_PICAMERA2=0.3.20
# Seconds that an upgraded service must stay up: longer than its watchdog takes.
TRIAL_S=20

usage() {
    cat <<'TEXT'
usage: sudo install.sh [OPTION]...

Installs Catchsort, or upgrades it and keeps its settings and data.

  --dashboard       also run the dashboard and a broker on this board
  --gpu-wheel FILE  NVIDIA's onnxruntime-gpu wheel for this JetPack; upgrades remember it
  --fetch DIR       install nothing, but fill DIR for boards like this one that have no network
  --wheels DIR      install from such a folder; the install.sh inside it needs no option
  --board NAME      pi, jetson or other (default: detected)
  --root DIR        install below DIR, and leave this system's packages and services alone
TEXT
}

fail() {
    echo "install.sh: $*" >&2
    exit 1
}

detect_board() {
    if [[ -e /etc/nv_tegra_release ]]; then
        echo jetson
    elif grep -qsa "Raspberry Pi" /proc/device-tree/model; then
        echo pi
    else
        echo other
    fi
}

read_options() {
    while (($#)); do
        case $1 in
        --dashboard) dashboard=yes ;;
        --gpu-wheel | --fetch | --wheels | --board | --root)
            [[ -n ${2:-} ]] || fail "$1 needs a value"
            case $1 in
            --gpu-wheel) gpu_wheel=$(realpath -m "$2") ;;
            --fetch) fetch=$(realpath -m "$2") ;;
            --wheels) wheels=$(realpath -m "$2") ;;
            --board) board=$2 ;;
            --root) root=$(realpath -m "$2") ;;
            esac
            shift
            ;;
        -h | --help) usage && exit ;;
        *) fail "unknown option $1; see --help" ;;
        esac
        shift
    done
    [[ $board =~ ^(pi|jetson|other)$ ]] || fail "--board is pi, jetson or other, not $board"
    [[ -z $gpu_wheel || -f $gpu_wheel ]] || fail "$gpu_wheel: no such file"
    [[ $board == other ]] || extra="[$board]"
    [[ $EUID == 0 || -n $root$fetch ]] || fail "run this with sudo"
    [[ $(getconf LONG_BIT) == 64 ]] || fail "onnxruntime needs a 64-bit system: install the 64-bit image"
    "$python" -c 'import sys; sys.exit(sys.version_info < (3, 10))' ||
        fail "needs Python 3.10 or later: Raspberry Pi OS Bookworm, JetPack 6, or newer"
}

install_system_packages() {
    local package version wanted=() missing=()
    [[ -n $wheels ]] || wanted+=(python3-venv)
    [[ $board != pi ]] || wanted+=(python3-picamera2 python3-lgpio)
    [[ $board != jetson ]] || wanted+=(gstreamer1.0-tools gstreamer1.0-plugins-base nvidia-l4t-gstreamer)
    [[ -z $dashboard ]] || wanted+=(mosquitto)
    for package in "${wanted[@]}"; do
        [[ $(dpkg-query -Wf '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] || missing+=("$package")
    done
    if [[ $board == pi ]] && version=$(dpkg-query -Wf '${Version}' python3-picamera2 2>/dev/null); then
        dpkg --compare-versions "$version" ge $OLDEST_PICAMERA2 || missing+=(python3-picamera2)
    fi
    if ((${#missing[@]})) && [[ -n $wheels ]]; then
        echo "Missing or too old, and not in a folder of wheels. With a network, run: apt install ${missing[*]}" >&2
    elif ((${#missing[@]})); then
        apt-get update -q
        apt-get install -qy --no-install-recommends "${missing[@]}"
    fi
}

# Sets the array `pins`. picamera2 comes from apt and works only with the numpy that it was built for.
pin_system_numpy() {
    local version
    pins=()
    if [[ $board == pi ]] && version=$("$python" -c 'import numpy; print(numpy.__version__)' 2>/dev/null); then
        pins=("numpy==$version")
    fi
}

fetch_wheels() {
    unfinished=$(mktemp -d)
    "$python" -m venv "$unfinished"
    pin_system_numpy
    mkdir -p "$fetch"
    rm -f "$fetch"/catchsort-*.whl "$fetch"/pip-*.whl
    "$unfinished/bin/pip" wheel --quiet --wheel-dir "$fetch" pip "$here/..$extra" "${pins[@]}"
    cp "$here"/* ${gpu_wheel:+"$gpu_wheel"} "$fetch"
    echo "Copy $fetch to the station, and there run: sudo bash install.sh"
}

# A wheel for another JetPack imports well, and then runs everything on the CPU.
check_gpu() {
    "$release/bin/python" -c '
import sys
from catchsort.core.system.session import CPU, open_session
from catchsort.model import DEMO_MODEL
sys.exit(open_session(DEMO_MODEL.read_bytes(), gpu=True).get_providers()[0] == CPU)
' || echo "That wheel cannot use this GPU, so models will run on the CPU: get the one for this JetPack." >&2
}

# Each release is a venv of its own, so a failure or a power cut leaves the running one whole.
build_release() {
    local venv=() pip=() package="$here/.." source=()
    mkdir -p "$home/releases"
    release=$(mktemp -d "$home/releases/XXXXXXXX")
    unfinished=$release
    chmod 755 "$release"
    [[ $board != pi ]] || venv+=(--system-site-packages)
    if [[ -n $wheels ]]; then
        local ours=("$wheels"/catchsort-*.whl) pips=("$wheels"/pip-*.whl)
        ((${#ours[@]} == 1 && ${#pips[@]} == 1)) || fail "$wheels is not a folder made by install.sh --fetch"
        # pip runs from its wheel, because JetPack comes without python3-venv.
        venv+=(--without-pip)
        pip=("$release/bin/python" "${pips[0]}/pip")
        package=${ours[0]} source=(--no-index --find-links "$wheels")
    else
        pip=("$release/bin/python" -m pip)
    fi
    "$python" -m venv "${venv[@]}" "$release"
    pin_system_numpy
    pip+=(--quiet --disable-pip-version-check)
    "${pip[@]}" install "${source[@]}" "$package$extra" "${pins[@]}" || fail "pip failed; nothing was changed"

    local gpu=(${gpu_wheel:+"$gpu_wheel"} "${wheels:-$here}"/onnxruntime_gpu-*.whl "$home"/current/onnxruntime_gpu-*.whl)
    if ((${#gpu[@]})); then
        "${pip[@]}" uninstall --yes onnxruntime
        "${pip[@]}" install --no-index --no-deps "${gpu[0]}"
        cp "${gpu[0]}" "$release"
        check_gpu
    elif [[ $board == jetson ]]; then
        echo "Models will run on the CPU until you install again with --gpu-wheel." >&2
    fi
    "$release/bin/python" -c '
import pathlib, sys
import catchsort.station.daemon
from catchsort.model import DEMO_MODEL, runtime
from catchsort.settings import load_settings
runtime.Model(DEMO_MODEL)
if (settings := pathlib.Path(sys.argv[1])).exists():
    try:
        load_settings(settings)
    except Exception as error:
        sys.exit(str(error))
' "$etc/catchsort.toml" || fail "the new release does not work here; nothing was changed"
}

write_settings() {
    local name
    local -A camera=([pi]=picamera [jetson]=csi [other]=usb)
    install -d "$etc"
    install -d -m 700 "$etc/credentials"
    for name in broker-password broker-key dashboard-password; do
        [[ -e $etc/credentials/$name ]] || install -m 600 /dev/null "$etc/credentials/$name"
    done
    if [[ -n $dashboard && ! -s $etc/credentials/dashboard-password ]]; then
        "$python" -c 'import secrets; print(secrets.token_urlsafe(12))' >"$etc/credentials/dashboard-password"
    fi
    if [[ ! -e $etc/catchsort.toml ]]; then
        local edits=(-e "s/^source = .*/source = \"${camera[$board]}\"/")
        [[ -z $dashboard ]] || edits+=(-e 's/^#\(\[broker\]\|url = \)/\1/')
        sed "${edits[@]}" "$here/catchsort.toml" >"$etc/catchsort.toml"
        # An RTSP address in it can hold a password.
        chmod 640 "$etc/catchsort.toml"
        [[ -n $root ]] || chgrp catchsort "$etc/catchsort.toml"
    fi
    [[ -e $etc/dashboard.env ]] || install -m 600 "$here/dashboard.env" "$etc"
}

install_units() {
    local old=("$units"/catchsort*.service)
    ((${#old[@]} == 0)) || install -Dm 644 -t "$release/previous-units" "${old[@]}"
    install -Dm 644 -t "$units" "$here"/*.service "$here"/*.path
    [[ $board != jetson ]] || install -Dm 644 -t "$units/catchsort.service.d" "$here/jetson.conf"
    install -Dm 644 -t "$root/etc/udev/rules.d" "$here"/*.rules
    install -Dm 644 "$here/sysusers.conf" "$root/etc/sysusers.d/catchsort.conf"
    [[ $EUID != 0 ]] || systemd-sysusers ${root:+--root "$root"} catchsort.conf
    [[ -n $root ]] || install -d -m 700 -o catchsort -g catchsort /var/lib/catchsort
    [[ -n $previous ]] || systemctl --quiet ${root:+--root "$root"} enable catchsort.service
    [[ -z $dashboard ]] || systemctl --quiet ${root:+--root "$root"} enable catchsort-dashboard.service
    install -d "$root/usr/local/bin"
    ln -sf "$home/current/bin/catchsort" "$root/usr/local/bin/catchsort"
}

switch_to() {
    sync --file-system "$1"
    ln -sfn "$1" "$home/next"
    mv -T "$home/next" "$home/current"
    sync "$home"
}

stays_up() {
    local first
    systemctl restart "$1" || return
    first=$(systemctl show --property InvocationID "$1")
    sleep $TRIAL_S
    systemctl --quiet is-active "$1" && [[ $(systemctl show --property InvocationID "$1") == "$first" ]]
}

go_back() {
    switch_to "$previous"
    cp "$release"/previous-units/* "$units"
    systemctl daemon-reload
    unfinished=$release
    systemctl restart "$@" || fail "neither the new release nor the previous one starts; see journalctl -u ${*: -1}"
    fail "the new release did not keep running, so the previous one runs again; see journalctl -u ${*: -1}"
}

restart_services() {
    local unit restarted=()
    systemctl daemon-reload
    udevadm control --reload 2>/dev/null && udevadm trigger --subsystem-match=gpio
    # The dashboard comes last: once it has converted its database, an older release cannot read that.
    for unit in catchsort catchsort-dashboard; do
        if systemctl --quiet is-active $unit; then
            restarted+=("$unit")
            echo "Restarting $unit, and watching it for $TRIAL_S seconds."
            stays_up $unit || [[ -z $previous ]] || go_back "${restarted[@]}"
        fi
    done
    [[ -z $dashboard ]] || systemctl start catchsort-dashboard
}

main() {
    here=$(dirname "$(realpath "$0")")
    python=${PYTHON:-/usr/bin/python3}
    board=$(detect_board) dashboard="" gpu_wheel="" fetch="" wheels="" root="" extra="" unfinished=""
    [[ -e $here/../pyproject.toml && -z $(echo "$here"/catchsort-*.whl) ]] || wheels=$here
    read_options "$@"
    trap '[[ -z $unfinished ]] || rm -rf "$unfinished"' EXIT
    if [[ -n $fetch ]]; then
        fetch_wheels
        return
    fi

    home=$root/opt/catchsort etc=$root/etc/catchsort units=$root/etc/systemd/system
    previous=$(readlink -e "$home/current" || true)
    [[ -n $root ]] || install_system_packages
    build_release
    install_units
    write_settings
    unfinished=""
    switch_to "$release"
    [[ -n $root ]] || restart_services
    for old in "$home"/releases/*; do
        [[ $old -ef $release || $old -ef $previous ]] || rm -rf "$old"
    done

    echo "Installed $("$release/bin/catchsort" --version)."
    [[ -n $previous ]] || cat <<TEXT
1. Edit $etc/catchsort.toml
2. sudo catchsort doctor
3. sudo systemctl start catchsort
4. The code to pair a dashboard with: sudo catchsort pair
TEXT
}

main "$@"
