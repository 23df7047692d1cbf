"""Poses for other tools: animation, marker files and tables."""

from gntcn_jax.formats.exports.writing import FORMATS, export

__all__ = ["FORMATS", "export"]
