#!/bin/bash
# Runs the station's tests on the oldest stack that a board has: JetPack 6's Python 3.10, with Raspberry Pi OS
# Bookworm's numpy 1.24, and no torch. Arguments replace the default ones for pytest.
set -euo pipefail
cd "$(dirname "$0")/.."
cache=${XDG_CACHE_HOME:-$HOME/.cache}/catchsort
venv=$cache/oldest

find_python() {
    local candidate
    for candidate in python3.10 "${PYENV_ROOT:-$HOME/.pyenv}"/versions/3.10.*/bin/python "$cache/python3.10/bin/python"; do
        if "$candidate" -c 'import ensurepip' 2>/dev/null; then
            echo "$candidate"
            return
        fi
    done
    if ! command -v micromamba >/dev/null; then
        echo "$0: needs Python 3.10 with venv: on PATH, from pyenv, or through micromamba" >&2
        exit 1
    fi
    micromamba create --quiet --yes --prefix "$cache/python3.10" --channel conda-forge python=3.10 >&2
    echo "$cache/python3.10/bin/python"
}

if [[ ! -x $venv/bin/uv ]]; then
    python=$(find_python)
    "$python" -m venv --clear "$venv"
    "$venv/bin/pip" install --quiet --disable-pip-version-check uv
fi
# uv fills the venv in a few seconds, where pip takes most of a minute.
"$venv/bin/uv" pip install --quiet --python "$venv/bin/python" --editable '.[dev]' 'numpy==1.24.*'

(($#)) || set -- tests/device
export PATH=$venv/bin:$PATH
python -c 'import sys, numpy, cv2, onnxruntime as o; print("Python", sys.version.split()[0], "numpy", numpy.__version__, "OpenCV", cv2.__version__, "onnxruntime", o.__version__)'
exec python -m pytest -q -p no:cacheprovider "$@"
