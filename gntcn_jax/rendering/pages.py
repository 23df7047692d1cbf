"""The parts that the pages are made of."""

import importlib.resources


def file(name: str) -> str:
    return importlib.resources.files("gntcn_jax.rendering").joinpath("page", name).read_text(encoding="utf-8")
