"""The `gntcn` command: flags, progress and messages."""
