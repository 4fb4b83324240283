#!/bin/sh
# Checks tools on real packages, on a machine that needs neither a GPU nor a compiler:
#
#   1. examples/extension builds for CUDA 12.8 and 13, with the nvcc that gpuenv fetches, for the target's glibc.
#   2. torch's cpp_extension.load compiles a .cu file under `gpuenv run`.
#   3. torchcodec decodes a video that the ffmpeg tool made.
#   4. The locks of 1 and 3 install from a mirror, offline and with an empty cache.
#
# It needs gpuenv and readelf on PATH, the default index and conda-forge, no nvcc, and about 40 GB of disk.
set -eu
example=$(cd "$(dirname "$0")/../examples/extension" && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
export GPUENV_PYTORCH_URL=off TORCH_EXTENSIONS_DIR="$work/extensions"
most_tool_bytes=600000000

# Reads a field of the first target in `gpuenv tree --json`, as the Python expression $1 of `target`.
from_lock() {
    gpuenv tree --json | .venv/bin/python -c "import json, sys; target = json.load(sys.stdin)['targets'][0]; print($1)"
}

check_extension() {
    gpuenv run python -c 'import torch, paper_kernels; print(torch.version.cuda, paper_kernels.double_.__name__)' | grep "^$1"
    gpuenv inspect paper-kernels --env .venv | tee "$work/inspected" | grep "Machine code  $2\$"
    # The targets have the default glibc, 2.28.
    grep -E 'glibc +2\.([0-9]|1[0-9]|2[0-8])[ .]' "$work/inspected"
    if readelf -d .venv/lib/python*/site-packages/paper_kernels*.so | grep 'PATH.*gpuenv-tmp'; then
        echo "the library searches the folder of its build" >&2
        exit 1
    fi
    bytes=$(from_lock "sum(tool['size'] for tool in target['build-tools'])")
    echo "$bytes bytes of tools"
    test "$bytes" -lt "$most_tool_bytes"
}

check_video() {
    gpuenv run ffmpeg -v error -y -f lavfi -i testsrc=size=64x48:rate=10:duration=1 -pix_fmt yuv420p clip.mp4
    .venv/bin/python -c '
import torch
from torchcodec.decoders import VideoDecoder
frames = VideoDecoder("clip.mp4")[:]
assert frames.shape == (10, 3, 48, 64) and frames.float().std() > 0, frames.shape
print("decoded", tuple(frames.shape))'
}

install_from_mirror() {
    gpuenv mirror "$work/mirror" --no-python
    rm -rf .gpuenv .venv kernels/build
    GPUENV_MIRROR="$work/mirror" gpuenv install --quiet --locked --offline --no-cache
}

cp -R "$example" "$work/cuda-12"
cd "$work/cuda-12"
gpuenv install
check_extension 12.8 '7.0 8.0'

cp -R "$example" "$work/cuda-13"
cd "$work/cuda-13"
sed -i 's/torch==2.8.0/torch/; s/"v100", //; s/"570"/"595"/' gpuenv.toml
gpuenv install
check_extension 13 8.0
install_from_mirror
check_extension 13 8.0

mkdir "$work/tools"
cd "$work/tools"
cat >gpuenv.toml <<'END'
dependencies = ["torch", "torchcodec", "numpy"]
tools = ["nvcc", "ffmpeg"]

[targets.cluster]
gpus = ["a100"]
driver = "595"
END
gpuenv install
# This header includes those of cuBLAS, cuSPARSE and cuSOLVER, which come from NVIDIA's wheels.
{ echo '#include <ATen/cuda/CUDAContext.h>'; cat "$example/kernels/double.cu"; } >twice.cu
gpuenv run python -c '
from torch.utils.cpp_extension import load
print("compiled", load("twice", ["twice.cu"], extra_ldflags=["-lcublas"]).double_.__name__)'
check_video
install_from_mirror
check_video
echo "All checks passed"
