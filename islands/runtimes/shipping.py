"""Bringing the objective, and the files that it needs, to workers that may lack them."""

import collections
import dataclasses
import hashlib
import io
import marshal
import os
import pickle
import site
import sys
import sysconfig
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from importlib.machinery import PathFinder
from pathlib import Path
from types import CodeType, ModuleType

from islands.evaluation.command import Command
from islands.evaluation.objective import Objective
from islands.version import PACKAGES

MAX_ENTRIES = 20_000  # looked at, nearest first: a notebook's folder may be a whole home
MAX_SOURCE_BYTES, MAX_PROGRAM_BYTES = 2**25, 2**28


def pickled(objective: Objective) -> bytes:
    import cloudpickle

    module = sys.modules.get(getattr(objective.function, "__module__", ""))
    if module and not _importable(module):
        cloudpickle.register_pickle_by_value(module)

    class Pickler(cloudpickle.Pickler):
        def reducer_override(self, thing: object) -> object:
            if isinstance(thing, CodeType):  # cloudpickle drops the file's name, and tracebacks would lose their lines
                return marshal.loads, (marshal.dumps(thing),)
            return super().reducer_override(thing)

    try:
        Pickler(file := io.BytesIO()).dump(objective)
        return file.getvalue()
    except Exception as error:
        raise ValueError(
            f'the objective cannot be sent to Ray ({error}); open such things inside it, or use backend="inline"'
        ) from None


def _importable(module: ModuleType) -> bool:
    """A test runner or a plug-in loader may have loaded it from a file that is not on the path."""
    parts, path = module.__name__.split("."), sys.path
    if not getattr(module, "__file__", None) or parts[0] in (*PACKAGES, "__main__"):
        return True
    for depth in range(len(parts)):  # another package on the path may have the same name, such as `tests`
        if not (spec := PathFinder.find_spec(".".join(parts[: depth + 1]), path)):
            return False
        path = list(spec.submodule_search_locations or ())
    return True


@dataclass
class Bundle:
    """Files below one folder of the caller's."""

    root: str
    files: dict[str, bytes]

    def unpack(self, below: str) -> str:
        """Where they are on this machine: in their own place if it has them all, as data may lie beside them."""
        if all(_holds(Path(self.root, name), data) for name, data in self.files.items()):
            return self.root
        folder = Path(below, f"islands-{hashlib.sha256(pickle.dumps(self.files)).hexdigest()[:16]}")
        if not folder.exists():
            with tempfile.TemporaryDirectory(dir=below) as scratch:
                for name, data in self.files.items():
                    path = Path(scratch, "draft", name)
                    path.parent.mkdir(parents=True, exist_ok=True)
                    path.write_bytes(data)
                    path.chmod(0o700)
                try:
                    Path(scratch, "draft").rename(folder)
                except OSError:
                    if not folder.exists():  # otherwise another worker of this node came first
                        raise
        return str(folder)


@dataclass
class Parcel:
    """All that a worker needs to call the objective."""

    objective: bytes
    folder: str
    sources: list[Bundle] = dataclasses.field(default_factory=list)
    programs: dict[int, Bundle] = dataclasses.field(default_factory=dict)  # by their place among a command's arguments

    def add_files(self, objective: Objective) -> None:
        """For other machines: the caller's own modules, or a command's files."""
        self.sources = list(_sources())
        if isinstance(objective.function, Command):
            for at, path in ((at, Path(name)) for at, name in objective.function.files.items()):
                if not _installed(path) and path.stat().st_size <= MAX_PROGRAM_BYTES:
                    beside = _modules(path.parent) if path.suffix == ".py" else {}
                    self.programs[at] = Bundle(str(path.parent), beside | {path.name: path.read_bytes()})

    def open(self, below: str) -> Objective:
        sys.path[:0] = [bundle.unpack(below) for bundle in self.sources]
        if os.access(self.folder, os.X_OK):
            os.chdir(self.folder)
        objective = pickle.loads(self.objective)
        for at, bundle in self.programs.items():
            files = objective.function.files
            files[at] = os.path.join(bundle.unpack(below), os.path.basename(files[at]))
        return objective


def _holds(path: Path, data: bytes) -> bool:
    return os.access(path, os.R_OK) and path.read_bytes() == data


def _installed(path: Path) -> bool:
    """Whether it belongs to Python or the system, which every node must have of its own."""
    places = [sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib", "scripts")]
    places += [site.getusersitepackages(), *site.getsitepackages(), "/bin", "/usr/bin"]
    return any(path.is_relative_to(place) for place in places)


def _sources() -> Iterator[Bundle]:
    for root in dict.fromkeys(Path(entry).absolute() for entry in sys.path):
        if root.is_dir() and not _installed(root) and (files := _modules(root)):
            yield Bundle(str(root), files)


def _modules(root: Path) -> dict[str, bytes]:
    """Whatever could be imported from `root`, since an import inside a function shows only when it runs."""
    files, size, seen = {}, 0, 0
    folders = collections.deque([root])
    while folders and seen < MAX_ENTRIES:
        folder = folders.popleft()
        if not os.access(folder, os.R_OK | os.X_OK) or (folder != root and (folder / "pyvenv.cfg").exists()):
            continue
        for path in sorted(folder.iterdir()):
            seen += 1
            if path.name.isidentifier() and path.is_dir() and not (folder == root and path.name in PACKAGES):
                folders.append(path)
            elif path.suffix == ".py" and os.access(path, os.R_OK) and path.is_file():
                size += path.stat().st_size
                if size <= MAX_SOURCE_BYTES:
                    files[str(path.relative_to(root))] = path.read_bytes()
    return files
