"""The version of rocforge."""

__version__ = "0.2.0"
