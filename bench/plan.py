"""Reads the command line and any plan file, and gives the jobs that they ask for."""

import argparse
import itertools
import re
import shlex
from dataclasses import dataclass, field
from pathlib import Path
from typing import NoReturn

import bars
import cases
from builds import BUILD, PROGRAM, Recipe, fingerprint

FILE_TOKENS = [1, 8, 64, 512, 4096]
POWERS_OF_TWO = [1 << i for i in range(14)]
SWEEP_TOKENS = sorted(POWERS_OF_TWO + [3 << i for i in range(12)])


@dataclass(eq=False)
class Job:
    """One case, built in several ways. The first build is what the others are compared with."""

    case: cases.Case
    recipes: list[Recipe]
    options: argparse.Namespace
    tokens: set[int] = field(default_factory=set)

    def bases(self) -> set[str]:
        """The rows that its own are held against."""
        return {bars.TABLE.get(self.case.name(tokens), bars.Bar()).base for tokens in self.tokens} - {""}


class Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise ValueError(message)


def counts(text: str) -> list[int]:
    if not re.fullmatch(cases.COUNTS, text):
        raise ValueError(text)
    return [int(count) for count in text.split(",")]


def _line_parser(description: str | None = None) -> Parser:
    parser = Parser(description=description, allow_abbrev=False)
    add = parser.add_argument
    add(
        "rows",
        nargs="*",
        help=f"names, patterns, spec files, or of {', '.join(bars.SECTIONS)} (default: all)",
    )
    add("--tokens", type=counts, metavar="A,B", help="these counts in place of the rows' own")
    add("--sweep", action="store_true", help="1 to 8,192 tokens, and both sides of each change of variant")
    add("--with", dest="words", action="append", default=[], metavar="FIELD=VALUE", help="add a spec field")
    add("--against", action="append", default=[], type=Path, metavar="PROGRAM", help="an older wavesmith")
    add("--like", default="own", metavar="CHIP,...", help="these chips' schedules; `own` is the device's")
    add("--choose", action="append", default=[], metavar="NAME.KEY=A/B,...", help="a candidate for each mix")
    add("--steps", action="store_true", help="add each launch's time and registers")
    add("--pytorch", action="store_true", help="time PyTorch too, and measure the card's floor with it")
    return parser


def _run_parser(description: str) -> Parser:
    parser = _line_parser(description)
    add = parser.add_argument
    add("--plan", type=Path, metavar="FILE", help="more arguments, a line for each set of jobs")
    add("-o", "--output", type=Path, default=BUILD / "bench/results.csv", metavar="CSV")
    add("--cache", type=Path, default=BUILD / "bench/bundles", metavar="DIR", help="where bundles are kept")
    add("--device", help="hip:N, cuda:N or sim:ARCH (default: the first GPU)")
    add("--seconds", type=float, default=3600, help="start nothing after this (default: 3600)")
    add("--patience", type=float, default=20, help="seconds before a row counts as hung (default: 20)")
    add("--once", action="store_true", help="launch and compare without timing, for a profiler or a checker")
    add("--build-only", metavar="CHIP", help="use no GPU: compile, and list the registers")
    add("--list", action="store_true", help="print the rows and their specs")
    return parser


def candidates(choose: str) -> list[str]:
    axes = []
    for part in choose.split(","):
        key, _, values = part.partition("=")
        if not re.fullmatch(r"\w+\.\w+=\w+(/\w+)*", part):
            raise ValueError(f"--choose takes NAME.KEY=A/B, not {part}")
        axes.append([f"{key}={value}" for value in values.split("/")])
    return [",".join(mix) for mix in itertools.product(*axes)]


def _recipes(options: argparse.Namespace) -> list[Recipe]:
    programs = {fingerprint(PROGRAM): PROGRAM}
    for path in options.against:
        program = path / "wavesmith" if path.is_dir() else path
        if fingerprint(program) in programs:
            twin = programs[fingerprint(program)]
            raise ValueError(f"{program} is the same program as {twin}: a build is not compared with itself")
        programs[fingerprint(program)] = program
    chosen = dict.fromkeys(["", *(each for choose in options.choose for each in candidates(choose))])
    likes = dict.fromkeys("" if like == "own" else like for like in options.like.split(","))
    older = [Recipe(program) for program in programs.values() if program != PROGRAM]
    return older + [Recipe(PROGRAM, like, choose) for like in likes for choose in chosen]


def _select(text: str, has_counts: bool) -> list[tuple[cases.Case, list[int]]]:
    if text.endswith(".lua"):
        return [(cases.Case(Path(text).name, text=Path(text).read_text(encoding="utf-8-sig")), FILE_TOKENS)]
    named = cases.parse(text)
    if named and (named[1] or has_counts):
        return [named]
    if found := [row for row in map(cases.parse, bars.matching(text)) if row]:
        return found
    raise ValueError(f"{text} needs --tokens" if named else f"no row matches {text}; --list shows them")


def _jobs(options: argparse.Namespace) -> list[Job]:
    recipes, asked = _recipes(options), SWEEP_TOKENS if options.sweep else options.tokens
    jobs: dict[cases.Case, Job] = {}

    def add(case: cases.Case, tokens: list[int]) -> None:
        case.spec()
        jobs.setdefault(case, Job(case, recipes, options)).tokens.update(tokens)

    for text in options.rows or ["*"]:
        for case, tokens in _select(text, bool(asked)):
            add(case.plus(options.words), asked or tokens)
    for base in sorted({base for job in jobs.values() for base in job.bases()}):
        add(*_select(base, False)[0])
    return list(jobs.values())


def _planned(path: Path, common: argparse.Namespace) -> list[Job]:
    """A line starts from the command line's options."""
    jobs = []
    for number, line in enumerate(path.read_text(encoding="utf-8-sig").splitlines(), 1):
        try:
            if words := shlex.split(line, comments=True):
                start = argparse.Namespace(**vars(common) | {"rows": []})
                jobs += _jobs(_line_parser().parse_args(words, start))
        except ValueError as error:
            raise ValueError(f"{path}:{number}: {error}") from None
    if not jobs:
        raise ValueError(f"{path} has no rows")
    return jobs


def read(description: str, arguments: list[str]) -> tuple[argparse.Namespace, list[Job]]:
    """Raises ValueError or OSError."""
    options = _run_parser(description).parse_intermixed_args(arguments)
    jobs = _jobs(options) if options.rows or not options.plan else []
    return options, jobs + (_planned(options.plan, options) if options.plan else [])
