"""Runs gfx1250 and gfx950 machine code on the CPU, and checks it as it goes."""
