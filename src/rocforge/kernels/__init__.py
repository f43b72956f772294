"""Finds kernels, compiles and launches them, and reports how they did."""
