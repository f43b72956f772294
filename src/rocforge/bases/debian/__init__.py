"""Debian's packages as a base."""
