"""Where `rocforge` and `python -m rocforge` start."""

import atexit
import gc


def main() -> None:
    # Modules hold no garbage. Searching them, now and at exit, is a sixth of a quick command.
    gc.disable()
    from rocforge.tasks import program

    gc.freeze()
    gc.enable()
    atexit.register(gc.freeze)
    program.main()


if __name__ == "__main__":
    main()
