"""Markdown tables, and the figures in them."""

import re
from collections.abc import Iterable, Mapping
from typing import Any

Row = dict[str, str]
# What a program reported about one measurement.
Record = dict[str, Any]
FIGURES = re.compile(r"[-+\d., e%x]*")


def table(title: str, note: str, rows: Iterable[Row]) -> str:
    """The first row's keys head the columns. A column of figures is aligned to the right."""
    body = list(rows)
    rule = ["---:" if all(FIGURES.fullmatch(row[name]) for row in body) else "---" for name in body[0]]
    lines = [f"| {' | '.join(cells)} |" for cells in (body[0], rule, *(row.values() for row in body))]
    return "\n".join([f"### {title}", "", note, "", *lines, ""])


def figure(value: float) -> str:
    """Three significant digits, or up to seven before the point."""
    return f"{value:,.0f}" if 99.95 <= abs(value) < 1e7 else f"{value:#.3g}"


def nfe(record: Mapping[str, Any], prefix: str = "") -> str:
    """Forward, then backward if it is known and not 0."""
    counts = (record[f"{prefix}nfe_{way}"] for way in ("forward", "backward"))
    return " + ".join(f"{count:,.0f}" for count in counts if count)


def verdict(ratio: float, target: float) -> Row:
    """The last columns of a comparison, in which a greater ratio is better for odesweep."""
    return {"Ratio": f"{figure(ratio)}x", "Target": f"{target:g}x", "Verdict": "met" if ratio >= target else "missed"}


def discount(own: Record, best: Record, prefix: str = "") -> float:
    """Each side draws its own numbers, so needing fewer calls may be luck, and earns nothing."""
    known = [key for key in (f"{prefix}nfe_forward", f"{prefix}nfe_backward") if best.get(key)]
    return min(1, sum(own[key] for key in known) / sum(best[key] for key in known))


def describe(settings: Mapping[str, Any]) -> str:
    def text(value: Any) -> str:
        return f"{{{describe(value)}}}" if isinstance(value, dict) else str(value)

    return ", ".join(f"{name}: {text(value)}" for name, value in settings.items())
