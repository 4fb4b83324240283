"""Stands in for a training script."""

import torch

print("torch", torch.__version__)
