"""Other people's programs that read our files. A test that calls one is skipped where it is absent."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest

VALIDATE = """
require("gltf-validator").validateBytes(new Uint8Array(require("fs").readFileSync(process.argv[1])))
  .then((report) => console.log(JSON.stringify(report)))
"""


def blender(script, *arguments):
    """It is the `bpy` module of the Python that BLENDER_PYTHON names, or else `blender` on PATH."""
    if python := os.environ.get("BLENDER_PYTHON"):
        command, environment = [python], None
    elif program := shutil.which("blender"):
        command = [program, "--background", "--factory-startup", "--python-exit-code", "1", "--python"]
        environment = os.environ | {"PATH": os.defpath}  # Debian's takes its Python from PATH, and must not find ours
    else:
        pytest.skip("needs blender on PATH, or BLENDER_PYTHON")
    done = subprocess.run(
        [*command, script, "--", *map(str, arguments)], capture_output=True, text=True, env=environment
    )
    assert done.returncode == 0, done.stdout + done.stderr


def validated(file):
    """The report of Khronos's validator."""
    if not shutil.which("npm"):
        pytest.skip("npm is not on PATH")
    modules = subprocess.run(["npm", "root", "--global"], capture_output=True, text=True, check=True).stdout.strip()
    if not (Path(modules) / "gltf-validator").is_dir():
        pytest.skip("needs `npm install --global gltf-validator`")
    done = subprocess.run(
        ["node", "-e", VALIDATE, file], capture_output=True, check=True, env=os.environ | {"NODE_PATH": modules}
    )
    return json.loads(done.stdout)
