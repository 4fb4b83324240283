#!/bin/sh
#SBATCH --gres=gpu:1
#SBATCH --mem=4G
#SBATCH --time=10

# gpuenv takes the environment that suits this node's GPU. It makes no request, and installs nothing.
exec gpuenv run python train.py
