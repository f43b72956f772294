"""Executes gfx1250 machine code, with a wave's lanes as numpy vectors."""
