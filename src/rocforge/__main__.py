"""Where `rocforge` and `python -m rocforge` start."""

import atexit
import gc
import os
import sys


def main() -> None:
    if sys.getfilesystemencoding() != "utf-8" and "utf8" not in sys._xoptions:
        # Recipes, patches and logs are UTF-8 in any locale. Python can switch only at its start.
        os.execv(sys.executable, [sys.executable, "-X", "utf8", *sys.orig_argv[1:]])
    # Modules hold no garbage. Searching them, now and at exit, is a sixth of a quick command.
    gc.disable()
    from rocforge.tasks import program

    gc.freeze()
    gc.enable()
    atexit.register(gc.freeze)
    program.main()


if __name__ == "__main__":
    main()
