"""The files that one name became, one for each person.

`walk_2.bvh` may as well be the user's second take, so a hidden list beside the files says which were written together.
"""

import json
from collections.abc import Sequence
from pathlib import Path


def earlier(file: Path) -> list[Path]:
    """What the last export to `file` wrote, if it has not been changed since."""
    try:
        written = json.loads(_list(file).read_bytes())
    except (FileNotFoundError, ValueError):
        return [file] * file.is_file()
    return [each for each in file.parent.iterdir() if each.is_file() and _state(each) in written]


def replace(file: Path, old: Sequence[Path], new: Sequence[Path]) -> None:
    for stale in set(old) - set(new):
        stale.unlink()
    if len(new) > 1:
        _list(file).write_text(json.dumps(list(map(_state, new))), encoding="ascii")
    else:
        _list(file).unlink(missing_ok=True)


def _list(file: Path) -> Path:
    return file.with_name(f".{file.name}.gntcn")


def _state(file: Path) -> list[object]:
    return [file.name, (status := file.stat()).st_size, status.st_mtime_ns]
