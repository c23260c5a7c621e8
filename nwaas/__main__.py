"""The program's entry point."""

import atexit
import gc


def run() -> None:
    # Imports make many objects that live to the end. Searching them for cycles would take a fifth of a short run.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    from nwaas.cli import main

    main(prog_name="nwaas")


if __name__ == "__main__":
    run()
