"""The run folder, which the driver alone writes. docs/saving.md describes its files."""

import contextlib
import os
import zipfile
from collections.abc import Iterator
from importlib import metadata
from pathlib import Path
from typing import Any

import filelock

from islands.archipelago.assembly import Archipelago
from islands.archipelago.coordinator import Coordinator
from islands.archipelago.course import Course
from islands.archipelago.island import LiveIsland
from islands.display import warn
from islands.errors import SaveError
from islands.evaluation.objective import Objective
from islands.evaluation.receipts import Receipt
from islands.result import Result
from islands.settings import Settings
from islands.storage import evaluations, files, identity, journal, populations, results, state
from islands.storage.results import RESULT, RUN
from islands.version import fingerprint

POPULATIONS, EVALUATIONS, STATE = "populations.npz", "evaluations.csv", "state"


def saved_seed(path: Path) -> int | None:
    return results.read_run(path)["settings"]["seed"] if (path / RUN).exists() else None


class RunFolder:
    """The inner state is a numbered checkpoint and a journal of what was paid after it; the pair before is kept too.

    Number 0 has no checkpoint, since the settings and the seed are one.
    """

    def __init__(self, path: Path, objective: Objective, settings: Settings) -> None:
        self.path, self.objective, self.settings = path, objective, settings
        self.lock = filelock.FileLock(path / ".lock", blocking=False)
        self.number = 0
        self.seconds = 0.0  # that earlier calls have spent
        self.saved: dict[str, Any] = {}  # the result that was found here
        self.unfit = False

    def claim(self, description: dict[str, Any], job: dict[str, Any] | None) -> None:
        """Take the folder for this run, or raise ValueError and leave it as it was."""
        path = self.path
        files.take(path, self.lock)
        if (path / RUN).exists():
            self._check(description)
        elif taken := [name for name in (RESULT, POPULATIONS, EVALUATIONS, STATE) if (path / name).exists()]:
            raise ValueError(f"{path} is not a run folder, and a run would overwrite its {taken[0]}")
        heading = {"format": results.FORMAT, "version": metadata.version("eda-islands")}
        with self._saving():
            files.write_json(path / RUN, heading | description | {"job": job})
            (path / STATE).mkdir(exist_ok=True)

    def _check(self, description: dict[str, Any]) -> None:
        force = self.settings.resume == "force"
        if found := list(identity.differences(results.read_run(self.path), description, force)):
            raise ValueError(f"{self.path} holds a run with {' and '.join(found)}")
        if (self.path / RESULT).exists():
            try:
                self.saved = files.read_json(self.path / RESULT)
            except ValueError as error:
                warn(f"{error}; it will be written again")
        if self.saved.get("fun") is None:  # nothing has succeeded, so there is nothing to go on from
            return
        self.seconds = self.saved["seconds"]
        if self.saved["nfev"] > (self.settings.max_evals or self.saved["nfev"]):
            raise ValueError(f"{self.path} has spent {self.saved['nfev']:,} evaluations, which is more than max_evals")

    def restore(self, archipelago: Archipelago, course: Course) -> Course:
        """Put the saved islands and coordinator in place of fresh ones. The course holds the journal as loose."""
        if self.saved.get("fun") is None and self.saved.get("n_failures"):  # the objective may have been mended
            self._remove(below=max(self._numbers("*"), default=0) + 1)
        cause = "it is missing"
        for number in reversed(self._numbers("checkpoint")):
            try:
                saved = state.loads(self._checkpoint(number).read_bytes())
            except state.Unfit as error:
                cause = str(error)
            except (zipfile.BadZipFile, KeyError):
                cause = "it is damaged"
                warn(f"{self._checkpoint(number)} is damaged; going on from what was saved before it")
            else:
                archipelago.islands, archipelago.coordinator = saved["islands"], saved["coordinator"]
                return self._read_journals(number, saved["course"], saved["listed"])
        if self.saved.get("fun") is None or (self._journal(0).exists() and self.saved["code"] == fingerprint()):
            self._insist_on_start()
            return self._read_journals(0, course, 0)
        if self.saved["code"] != fingerprint():
            cause = "it was written by another version of eda-islands"
        warn(f"the inner state in {self.path} cannot be used: {cause}. The run goes on from its populations.")
        result = results.result_of(self.saved, identity.space_of(results.read_run(self.path)))
        populations.carry_over(self.path / POPULATIONS, self.saved["codes"], result, archipelago, course)
        course.repeated, self.number = result.repeated, max(self._numbers("*"), default=0)
        self._write_checkpoint(course, archipelago.islands, archipelago.coordinator)
        self._remove(below=self.number)
        return course

    def _insist_on_start(self) -> None:
        if not self._journal(0).exists() and self._numbers("*"):
            raise ValueError(f"{self.path} cannot go on: neither its {RESULT} nor its inner state can be used")

    def _read_journals(self, first: int, course: Course, listed: int) -> Course:
        self.number = max(self._numbers("*"), default=0)
        course.repeated = max(course.repeated, self.saved.get("repeated", 0))
        receipts = [r for n in self._numbers("journal") if n >= first for r in journal.read(self._journal(n))]
        for receipt in receipts:
            course.loose[receipt.island].append(receipt)
        if self.settings.keep_evaluations:  # the list and the journal may have broken off at different places
            with self._saving():
                if self._listed() > listed:
                    os.truncate(self.path / EVALUATIONS, listed)
                for receipt in receipts:
                    self._list(receipt)
        return course

    def pay(self, receipt: Receipt) -> None:
        """Handed to the system at once, where it outlives this process. `publish` gets it to the disk."""
        receipt = receipt.before_fatal()
        if len(receipt.values):
            with self._saving():
                _append(self._journal(self.number), journal.line(receipt))
                if self.settings.keep_evaluations:
                    self._list(receipt)

    def publish(self, result: Result, course: Course, seconds: float) -> None:
        more = {"seconds": round(seconds, 3), "code": fingerprint(), "codes": populations.codes_of(course.with_loose())}
        with self._saving():
            _sync(self._journal(self.number))
            files.write_json(self.path / RESULT, results.fields_of(result) | more)

    def checkpoint(self, course: Course, islands: list[LiveIsland], coordinator: Coordinator) -> None:
        with self._saving():
            files.replace(self.path / POPULATIONS, populations.dumps(islands))
        self._write_checkpoint(course, islands, coordinator)

    def close(self) -> None:
        self.lock.release()

    def _write_checkpoint(self, course: Course, islands: list[LiveIsland], coordinator: Coordinator) -> None:
        try:
            parts = {"course": course, "islands": islands, "coordinator": coordinator, "listed": self._listed()}
            data = state.dumps(parts)
        except state.Unfit as error:
            if not self.unfit:
                warn(f"the models cannot be saved, since {error}; a resumed run will learn them again from the journal")
            self.unfit = True
            return
        with self._saving():
            if self._listed():
                _sync(self.path / EVALUATIONS)
            files.replace(self._checkpoint(self.number + 1), data)
            self.number += 1
            self._remove(below=self.number - 1)

    def _list(self, receipt: Receipt) -> None:
        if receipt.rows is not None:
            heading = b"" if self._listed() else evaluations.heading(self.objective)
            _append(self.path / EVALUATIONS, heading + evaluations.lines(receipt, self.objective))

    def _listed(self) -> int:
        return (self.path / EVALUATIONS).stat().st_size if (self.path / EVALUATIONS).exists() else 0

    def _checkpoint(self, number: int) -> Path:
        return self.path / STATE / f"checkpoint-{number}.zip"

    def _journal(self, number: int) -> Path:
        return self.path / STATE / f"journal-{number}.jsonl"

    def _numbers(self, kind: str) -> list[int]:
        ends = (path.stem.rpartition("-")[2] for path in (self.path / STATE).glob(f"{kind}-*"))
        return sorted({int(end) for end in ends if end.isdecimal()})

    def _remove(self, below: int) -> None:
        for number in self._numbers("*"):
            if number < below:
                self._checkpoint(number).unlink(missing_ok=True)
                self._journal(number).unlink(missing_ok=True)

    @contextlib.contextmanager
    def _saving(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            advice = "What was saved before is whole, and the same call goes on from it"
            raise SaveError(f"cannot save the run in {self.path}: {error.strerror or error}. {advice}.") from error


def _append(path: Path, data: bytes) -> None:
    with path.open("ab") as file:
        file.write(data)


def _sync(path: Path) -> None:
    with path.open("ab") as file:
        os.fsync(file.fileno())
