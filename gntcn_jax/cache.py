"""Where downloaded model files and compiled code are kept."""

import os
from pathlib import Path

import platformdirs

VARIABLE = "GNTCN_CACHE"


def folder() -> Path:
    """`$GNTCN_CACHE`, or else the platform's cache folder for this user."""
    return Path(os.environ.get(VARIABLE) or platformdirs.user_cache_dir("gntcn", appauthor=False)).expanduser()
