"""Sets up .venv in this checkout with nothing but Python, then runs gntcn or its tests.

python bootstrap.py demo             any gntcn command: demo, run, lift, export, with its flags
python bootstrap.py test             the test suite; further arguments go to pytest
"""

import os
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent
ENVIRONMENT = ROOT / ".venv"
PYTHON = ENVIRONMENT / ("Scripts/python.exe" if os.name == "nt" else "bin/python")


def install(extras: str) -> None:
    """Installs the checkout, unless that was done since pyproject.toml last changed."""
    stamp, wanted = ENVIRONMENT / f"installed{extras}", (ROOT / "pyproject.toml").read_bytes()
    if stamp.exists() and stamp.read_bytes() == wanted:
        return
    print(f"Installing into {ENVIRONMENT}; this takes a minute or two.", file=sys.stderr)
    venv.create(ENVIRONMENT, with_pip=True, symlinks=os.name != "nt")
    pip = [str(PYTHON), "-m", "pip", "install", "--quiet", "--prefer-binary"]
    if status := subprocess.call([*pip, "--editable", f".{extras}"], cwd=ROOT):
        sys.exit(status)
    stamp.write_bytes(wanted)


def main(arguments: list[str]) -> int:
    if sys.version_info < (3, 11):  # noqa: UP036 - this script is where an older Python finds out
        sys.exit("gntcn needs Python 3.11 or later")
    if not arguments:
        sys.exit(__doc__)
    if arguments[0] == "test":
        install("[test]")
        return subprocess.call([PYTHON, "-m", "pytest", *arguments[1:]], cwd=ROOT)
    install("")
    return subprocess.call([PYTHON.with_name("gntcn"), *arguments])


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
