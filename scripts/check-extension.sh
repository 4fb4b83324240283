#!/bin/sh
# Builds examples/extension with conda-forge's nvcc, on a machine that needs no GPU, and checks its kernels.
# It needs gpuenv on PATH, and micromamba unless CUDA_HOME is set.
set -eu
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cp -r "$(dirname "$0")/../examples/extension" "$work/project"

if [ -z "${CUDA_HOME-}" ]; then
    export CUDA_HOME="$work/cuda"
    micromamba create -q -y -p "$CUDA_HOME" -c conda-forge 'cuda-nvcc=12.*' cuda-cudart-dev
fi
cd "$work/project"
gpuenv install
gpuenv run python -c 'import torch, paper_kernels; print(paper_kernels.double_)'
gpuenv inspect paper-kernels --env .venv | grep 'Machine code  7.0 8.0$'
gpuenv doctor --gpu v100 --driver 570
