"""Runs a pipeline file, and reports on it."""
