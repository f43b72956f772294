"""Packages: a toolchain as one file that works wherever it is unpacked."""
