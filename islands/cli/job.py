"""What `islands run` is to optimise: a built-in problem, an instance file, a function, or a TOML file."""

import contextlib
import dataclasses
import os
import tomllib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from edacore.names import check_name, naming
from edacore.spaces import Binary, Block, Choice, Integer, Real, Space
from islands import problems
from islands.api import optimise
from islands.cli.functions import load_function
from islands.command import Command
from islands.migration import Exchange
from islands.result import Result
from islands.settings import Island, Settings
from islands.storage.plain import plain

REAL_PRECISION = 1e-8
DEFAULT_BUDGET = 1_000_000
PROBLEM_OPTIONS: tuple[str, ...] = ("format", "instance", "bits", "maximize")
SOURCES = ("objective", "command")
KINDS = ("binary", "integer", "real", "choice")


@dataclass
class Job:
    function: Callable[[Any], Any]
    space: Any
    maximize: bool
    settings: dict[str, Any]


def execute(problem: str, options: dict[str, Any]) -> Result:
    """`options` are those given on the command line. The run folder keeps both, for `islands resume`."""
    kept = {name: value for name, value in options.items() if name not in ("run_dir", "resume", "progress")}
    record = {"folder": os.getcwd(), "problem": problem, "options": plain(kept)}
    options = dict(options)
    own = {name: options.pop(name) for name in PROBLEM_OPTIONS if name in options}
    if problem.lower().endswith(".toml"):
        _refuse(own, "a TOML file states its own")
        job = read(Path(problem))
    else:
        job = _function(problem, own) if ".py:" in problem or problem.endswith(".py") else _known(problem, own, options)
        if "max_time" not in options:
            job.settings["max_evals"] = DEFAULT_BUDGET
    if options.get("backend") == "inline":
        job.settings |= {"address": None, "resources": None}
    settings = Settings.of(job.settings | options)
    return optimise(job.function, Space(job.space), settings, -1.0 if job.maximize else 1.0, record)


def _refuse(options: dict[str, Any], reason: str) -> None:
    for name in options:
        raise ValueError(f"--{name} does not apply here: {reason}")


def _function(spec: str, own: dict[str, Any]) -> Job:
    bits, maximize = own.pop("bits", None), own.pop("maximize", False)
    _refuse(own, "it is for instance files")
    function, module = load_function(spec)
    space = getattr(module, "space", None) if bits is None else Binary(bits)
    if space is None:
        raise ValueError(f"{spec} needs a space: give --bits N, or define `space` in the file")
    return Job(function, space, maximize, {})


def _known(spec: str, own: dict[str, Any], options: dict[str, Any]) -> Job:
    if own.keys() & {"bits", "maximize"} or "vectorized" in options:
        raise ValueError("--bits, --maximize and --vectorized are for file.py:function; this problem states its own")
    known = problems.load(spec, **own)
    counts = {"n_objectives": known.n_objectives, "n_constraints": known.n_constraints}
    target = known.optimum
    if target is not None and isinstance(known.space, list):  # reals come close to it, and seldom closer
        target += REAL_PRECISION
    return Job(known.objective, known.space, known.maximize, {"target": target, "vectorized": True, **counts})


def read(path: Path) -> Job:
    """Paths in the file are relative to the file. Raises ValueError with the file's name and the key at fault."""
    with opened(path) as table:
        return job_of(table)


@contextlib.contextmanager
def opened(path: Path) -> Iterator[dict[str, Any]]:
    """The file's table, with its folder as the working one, and its name before each refusal."""
    if not path.is_file():
        raise ValueError(f"{path}: no such file")
    with naming(path):
        table = tomllib.loads(path.read_text(encoding="utf-8-sig"))
        with contextlib.chdir(path.parent):
            yield spelt(table)


def spelt(table: dict[str, Any]) -> dict[str, Any]:
    """Keys may be typed as the command line's options are."""
    keyed = {key.lower().replace("-", "_"): value for key, value in table.items()}
    if len(keyed) < len(table):
        raise ValueError(f"a key stands twice among {', '.join(table)}")
    return keyed


def job_of(table: dict[str, Any]) -> Job:
    arguments = [field.name for field in dataclasses.fields(Settings) if field.name != "callback"]
    for key in table:
        check_name("key", key, [*SOURCES, "space", "maximize", *arguments])
    settings = with_objects({key: value for key, value in table.items() if key in arguments})
    if not isinstance(maximize := table.get("maximize", False), bool):
        raise ValueError(f"maximize must be true or false, not {maximize!r}")
    if isinstance(settings.get("run_dir"), str):
        settings["run_dir"] = Path(settings["run_dir"]).expanduser().absolute()
    Settings.of({"run_dir": "."} | settings)  # the command line may yet give the folder
    space = _space(table["space"], arguments) if "space" in table else None
    function, space = _objective(table, space)
    return Job(function, space, maximize, settings)


def with_objects(settings: dict[str, Any]) -> dict[str, Any]:
    """The settings with an `Island` or an `Exchange` for each table that describes one."""
    settings = dict(settings)
    if isinstance(settings.get("models"), list):
        settings["models"] = list(map(_island, settings["models"]))
    if isinstance(settings.get("exchange"), dict):
        with naming("exchange"):
            for key in (exchange := spelt(settings["exchange"])):
                check_name("key", key, (field.name for field in dataclasses.fields(Exchange)))
            settings["exchange"] = Exchange(**exchange)
    return settings


def _objective(table: dict[str, Any], space: Any) -> tuple[Callable[[Any], Any], Any]:
    if sum(key in table for key in SOURCES) != 1:
        raise ValueError('give one of objective = "file.py:function" and command = ["program", "{variable}"]')
    function: Callable[[Any], Any]
    if "command" in table:
        with naming("command"):
            function = Command(table["command"])
    else:
        with naming("objective"):
            function, module = load_function(str(table["objective"]))
        space = getattr(module, "space", None) if space is None else space
    if space is None:
        raise ValueError("space is missing: add a [space] table with a line such as teeth = { integer = [12, 60] }")
    return function, space


def _island(entry: Any) -> Any:
    if not isinstance(entry, dict):
        return entry
    if "name" not in entry:
        raise ValueError(f"models: {entry} lacks the key name")
    return Island(**entry)


def _space(given: Any, arguments: list[str]) -> Any:
    if not isinstance(given, dict):
        with naming("space"):
            Space(given)
        return given
    if any(key.lower() in KINDS and not isinstance(value, dict) for key, value in given.items()):
        return _variable("space", given)
    for name, value in given.items():
        if name in arguments and not isinstance(value, dict):
            raise ValueError(f"space.{name}: {name} is a setting, so it must stand above [space]")
    return {name: _variable(f"space.{name}", value) for name, value in given.items()}


def _variable(key: str, given: Any) -> Any:
    with naming(key):
        if not isinstance(given, dict):
            raise ValueError(f"expected a table such as {{ real = [0, 1] }}, not {given!r}")
        given = spelt(given)
        for name in given:
            check_name("key", name, (*KINDS, "size", "log"))
        kinds = [kind for kind in KINDS if kind in given]
        if len(kinds) != 1:
            raise ValueError(f"give exactly one of {', '.join(KINDS)}")
        kind, value = kinds[0], given.pop(kinds[0])
        for name in given.keys() - {"binary": set(), "real": {"size", "log"}}.get(kind, {"size"}):
            raise ValueError(f"{name} does not go with {kind}")
        if not isinstance(given.get("log", False), bool):
            raise ValueError(f"log must be true or false, not {given['log']!r}")
        if kind in ("integer", "real") and not (isinstance(value, list) and len(value) == 2):
            raise ValueError(f"{kind} must be [low, high], not {value!r}")
        if kind == "choice" and not isinstance(value, list):
            raise ValueError(f"choice must be a list of options, not {value!r}")
    make: Any = {"binary": Binary, "choice": Choice, "integer": Integer, "real": Real}[kind]
    variable = make(*(value if kind in ("integer", "real") else [value]), **given)
    Block(key, variable)
    return variable
