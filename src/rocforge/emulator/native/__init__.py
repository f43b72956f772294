"""Builds the compiled core, and speaks to it."""
