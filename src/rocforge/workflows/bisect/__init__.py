"""Finds the LLVM commit that broke a command."""
