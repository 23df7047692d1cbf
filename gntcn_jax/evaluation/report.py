"""A data set's figures, with how they were made, as Markdown and as JSON."""

import dataclasses
import json
import re
from collections.abc import Iterable, Mapping, Sequence

from gntcn_jax.evaluation.protocols import Protocol
from gntcn_jax.evaluation.scores import Figures

_DISTANCES = ("found", "mpjpe", "pa_mpjpe", "mrpe", "accel", "mpjpe_occluded", "mpjpe_sized", "mrpe_sized")
_SHARES = ("pck", "auc_rel", "pck_abs", "ap25", "pck_matched", "auc_rel_matched", "pck_abs_matched")


@dataclasses.dataclass(frozen=True, kw_only=True)
class Report:
    protocol: Protocol
    settings: dict[str, str]
    """What was scored, and on what input."""
    overall: Figures
    by_action: dict[str, Figures]
    by_sequence: dict[str, Figures]
    occlusion_subset: Figures
    """Empty where there is none."""

    def json(self) -> str:
        protocol = {
            "joints": len(self.protocol.scored),
            "mean_over": self.protocol.mean_over,
            "by_suffix": {convention.suffix: convention.name for convention in self.protocol.conventions},
        }
        return json.dumps(vars(self) | {"protocol": protocol}, indent=2, allow_nan=False) + "\n"

    def markdown(self, *, details: bool = True) -> str:
        """With `details`, also the tables per action and per sequence."""
        settings = self.settings | {"mean": f"over {self.protocol.mean_over}s, of {len(self.protocol.scored)} joints"}
        parts = ["# Evaluation", "\n".join(f"- {name}: {_plain(value)}" for name, value in settings.items())]
        parts += self._tables("Overall", {"all": self.overall})
        if self.occlusion_subset:
            parts += ["## Occlusion subset", table({"subset": self.occlusion_subset}, list(self.occlusion_subset))]
        if details:
            parts += self._tables("By action", self.by_action) + self._tables("By sequence", self.by_sequence)
        return "\n\n".join(parts) + "\n"

    def _tables(self, title: str, rows: Mapping[str, Figures]) -> list[str]:
        parts = [f"## {title}", "Millimetres over the poses found; `found` is in percent.", table(rows, _DISTANCES)]
        for convention in self.protocol.conventions:
            parts += [f"{convention.name}. Percent.", table(rows, [name + convention.suffix for name in _SHARES])]
        return parts if rows else []


def table(rows: Mapping[str, Figures], columns: Sequence[str]) -> str:
    """A Markdown table of those `columns` that any row has."""
    shown = [name for name in columns if any(name in figures for figures in rows.values())]
    lines = [_line(["", *shown]), _line(["---", *["---:"] * len(shown)])]
    lines += [_line([_plain(label), *(_number(row.get(name)) for name in shown)]) for label, row in rows.items()]
    return "\n".join(lines)


def _line(cells: Iterable[str]) -> str:
    return f"| {' | '.join(cells)} |"


def _number(value: float | None) -> str:
    return "" if value is None else f"{value:.1f}" if isinstance(value, float) else str(value)


def _plain(text: str) -> str:
    """Keeps names from files and flags from being read as markup."""
    return re.sub(r"([\\`*\[\]<>|&]|\b_|_\b)", r"\\\1", " ".join(text.split()))
