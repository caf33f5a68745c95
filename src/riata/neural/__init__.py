"""A multi-layer perceptron: its forward and backward passes, and the optimisers over them."""

from riata._core.cpu import load_kernels

load_kernels(__name__, "_product", "_inputs", "_forward", "_backward", "_trainer")
