"""`python -m gntcn_jax` is the `gntcn` command."""

import sys

from gntcn_jax.cli.main import main

sys.exit(main())
