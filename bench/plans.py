"""Reads a plan for explore.py. docs/tuning.md describes the format."""

import itertools
import json
from pathlib import Path
from typing import Any, NamedTuple

import cases
from builds import Choices


class Item(NamedTuple):
    title: str
    spec: str
    tokens: list[int]
    candidates: list[Choices]
    steps: bool


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _numbers(value: Any, least: int, what: str) -> list[int]:
    numbers = _listed(value)
    if not numbers or not all(type(number) is int and number >= least for number in numbers):
        raise ValueError(f"{what} takes whole numbers from {least}, not {json.dumps(value)}")
    return numbers


def _expand(choices: Any) -> list[Choices]:
    """A candidate for every combination of the values that are lists."""
    if not isinstance(choices, dict) or not all(isinstance(table, dict) for table in choices.values()):
        raise ValueError(f'a choice looks like {{"NAME": {{"KEY": 1}}}}, not {json.dumps(choices)}')
    axes = [
        [(name, key, number) for number in _numbers(value, 0, f"{name}.{key}")]
        for name, table in choices.items()
        for key, value in table.items()
    ]
    return [
        {name: {key: number for owner, key, number in picked if owner == name} for name in choices}
        for picked in itertools.product(*axes)
    ]


def _item(entry: Any) -> Item:
    if not isinstance(entry, dict) or not isinstance(entry.get("spec"), str):
        raise ValueError('it needs a "spec"')  # noqa: TRY004 - the file is wrong, and not the caller
    if unknown := set(entry) - {"spec", "tokens", "choices", "steps"}:
        raise ValueError(f"unknown field {min(unknown)}")
    spec = entry["spec"]
    if spec not in cases.BY_NAME and "{" not in spec:
        raise ValueError(f"{spec} is neither Lua nor one of: {', '.join(cases.BY_NAME)}")
    candidates = [each for choices in _listed(entry.get("choices", [])) for each in _expand(choices)]
    return Item(
        title=" ".join(spec.split())[:200],
        spec=cases.BY_NAME[spec].spec if spec in cases.BY_NAME else spec,
        tokens=_numbers(entry.get("tokens"), 1, "tokens"),
        candidates=[{}, *filter(None, candidates)],
        steps=bool(entry.get("steps")),
    )


def read(path: Path) -> list[Item]:
    """Raises ValueError or OSError."""
    items = []
    for number, entry in enumerate(_listed(json.loads(path.read_text(encoding="utf-8-sig"))), 1):
        try:
            items.append(_item(entry))
        except ValueError as error:
            raise ValueError(f"item {number}: {error}") from error
    return items
