"""The Invoke tasks. They parse, call one workflow, and print.

Each imports what it needs when it runs, so that listing them and the quick ones stay quick.
"""

from rocforge.tasks import streams
from rocforge.tasks.collection import namespace

__all__ = ["namespace"]

streams.harden()  # here already, as `invoke --list` runs no task, in any project's tasks.py
