"""What the absl binaries in `datasets/` and `experiments/` share."""

import logging
import sys
from collections.abc import Callable, Sequence

import absl.app
import absl.logging

from gntcn_jax import progress
from gntcn_jax.errors import InputError


def run(main: Callable[[], None]) -> None:
    """Parses the flags and calls `main`, with progress bars. Bad input ends in one message and exit status 2."""

    def guarded(argv: Sequence[str]) -> None:
        if len(argv) > 1:
            raise absl.app.UsageError(f"unexpected argument {argv[1]}", exitcode=2)
        absl.logging.set_verbosity(absl.logging.WARNING)  # TFDS and Orbax tell every step at the level below
        logging.getLogger("gntcn_jax").setLevel(logging.INFO)
        try:
            with progress.shown():
                main()
        except (InputError, FloatingPointError) as error:
            print(error, file=sys.stderr)
            sys.exit(2 if isinstance(error, InputError) else 1)

    absl.app.run(guarded)
