"""A libamdhip64 whose GPU is the emulator.

The library is in the user's process, and hands each call to a worker, which is a process of ours.
So the user's program may be in any language, and shares no Python package with rocforge.
"""
