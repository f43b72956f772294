"""The instruction set: one module a family, each with a table from mnemonic to definition."""
