"""The `space` of a TOML file, as variables."""

from collections.abc import Collection
from typing import Any

from edacore.names import check_name, naming
from edacore.spaces import Space
from edacore.variables import Binary, Block, Choice, Integer, Real
from islands.cli.spelling import spelt

KINDS = ("binary", "integer", "real", "choice")


def space_of(given: Any, settings: Collection[str]) -> Any:
    """`settings` are the keys that land in this table when they are typed at the end of the file."""
    if not isinstance(given, dict):
        with naming("space"):
            Space(given)
        return given
    if any(key.lower() in KINDS and not isinstance(value, dict) for key, value in given.items()):
        return _variable("space", given)
    for name, value in given.items():
        if name.lower() in settings and not isinstance(value, dict):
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
