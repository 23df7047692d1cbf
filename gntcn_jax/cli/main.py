"""The entry point: picks the command, and turns bad input into exit status 2 and one message."""

import logging
import sys
from collections.abc import Callable, Sequence

from gntcn_jax import progress
from gntcn_jax.cli import commands, flags, process
from gntcn_jax.errors import InputError

# name: (function, what its argument is, the rest of its usage, help)
_COMMANDS: dict[str, tuple[Callable[..., str | None], str, str, str]] = {
    "demo": (commands.demo, "", "[--out=DIR]", f"Fetch a sample clip and run it, into {commands.DEMO_FOLDER}/."),
    "run": (
        commands.run,
        "VIDEO...",
        "--out=DIR",
        "Each video to keypoints.npz, poses.npz, overlay.mp4 and viewer.html.",
    ),
    "live": (
        commands.live,
        "SOURCE",
        "[--out=DIR]",
        "A camera's number, a URL or a file, to a line of JSON per frame.",
    ),
    "lift": (commands.lift, "KEYPOINTS", "--out=DIR", "2D keypoints, ours or another tool's, to 3D."),
    "export": (
        commands.export,
        "POSES",
        "--format=NAME --out=PATH",
        "poses.npz for Blender, OpenSim or a spreadsheet.",
    ),
    "report": (commands.report, "POSES", "--out=DIR", "Strides, repetitions and jumps, as a page and tables."),
}
_HELP = {"-h", "-help", "--help", "--helpfull", "--helpshort"}


def main(arguments: Sequence[str] | None = None) -> int:
    """Without `arguments`, this process is the command."""
    if arguments is None:
        process.tune()
    logging.basicConfig(format="gntcn: %(message)s", level=logging.WARNING)
    try:
        with progress.shown():
            report = _dispatch(sys.argv[1:] if arguments is None else arguments)
    except InputError as error:
        print(f"gntcn: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        print("\ngntcn: interrupted", file=sys.stderr)
        return 130
    if report is not None:
        commands.say(report)
    return 0


def _dispatch(arguments: Sequence[str]) -> str | None:
    name, *rest = arguments or ["--help"]
    if name in _HELP or name == "help":
        usages = "\n".join(_usage(each) for each in _COMMANDS)
        return f"The 3D motion of every person in a video.\n\n{usages}\n\ngntcn COMMAND --help lists its flags."
    if name not in _COMMANDS:
        raise InputError(f"the first argument must be one of {', '.join(_COMMANDS)}, not {name!r}")
    if _HELP.intersection(rest):
        return f"{_usage(name)}\n\n{flags.describe(name)}"
    function, argument, usage, _ = _COMMANDS[name]
    positional, values = flags.parse(name, rest)
    if len(positional) != bool(argument) and not (positional and argument.endswith("...")):
        wanted = f"one {argument.replace('...', ' or more')}" if argument else "only flags"
        raise InputError(f"{name} takes {wanted}, but got {positional or 'none'}")
    if "[--out" not in usage and "out" not in values:
        raise InputError(f"{name} needs --out, to say where the results go")
    return function(*positional, **values)


def _usage(name: str) -> str:
    _, argument, rest, text = _COMMANDS[name]
    return f"{' '.join(filter(None, ('gntcn', name, argument, rest)))}\n    {text}"
