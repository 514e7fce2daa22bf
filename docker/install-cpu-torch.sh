#!/bin/sh
# Installs torch's CPU build with the given pip. On Linux, PyPI's build brings gigabytes of CUDA.
set -eu
pip=$1
torch=torch==2.13.0+cpu

[ "$(uname -s)" = Linux ] || exit 0
# A mirror that pip is already set up for comes first, since some networks allow nothing else.
"$pip" install --no-deps "$torch" 2> /dev/null ||
    "$pip" install --no-deps --index-url https://download.pytorch.org/whl/cpu "$torch"
