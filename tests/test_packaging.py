import tomllib
from pathlib import Path

ROOT = Path(__file__).parents[1]


def test_requirements_txt_lists_the_dependencies_of_pyproject():
    lines = (ROOT / "requirements.txt").read_text().splitlines()
    declared = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    assert [line for line in lines if not line.startswith("#")] == declared
