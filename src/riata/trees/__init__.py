"""Grow, prune, boost and evaluate decision trees: arrays in, arrays out."""

from riata._core.cpu import load_kernels

load_kernels(__name__, "_columns", "_search", "_splitter", "_grow", "_boost", "_walk")
