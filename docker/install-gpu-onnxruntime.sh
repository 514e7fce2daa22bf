#!/bin/sh
# Puts ONNX Runtime's GPU build in place of the CPU build, which Kenshot depends on, with the given
# pip. The two overwrite each other's files, so run it again after each install of Kenshot.
set -eu
pip=$1

"$pip" uninstall --yes onnxruntime onnxruntime-gpu
"$pip" install onnxruntime-gpu
