"""What `rocforge emulate` adds to the user's Python. sitecustomize.py says what it may import."""

import os

FOLDER = os.environ["ROCFORGE_EMULATION"]
