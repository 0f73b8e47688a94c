"""An external program as the objective."""

import copy
import errno
import os
import re
import shlex
import shutil
import signal
import string
import subprocess
import tempfile
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from typing import IO, Any

import numpy as np

from edacore.names import check_name
from edacore.spaces import Space
from islands.evaluation import warden
from islands.evaluation.objective import Failed, Unusable, timed_out

OUTPUT_TAIL, ERROR_TAIL = 2**22, 2**12  # bytes that are read back
SCRIPT_HINT = "a script must start with #! and an interpreter that exists, and have Unix line ends"


class Command:
    """A program and its arguments, in which `{name}` stands for a variable; `{x}` where the space has no names.

    Each call runs it without a shell, in an empty folder of its own. The last line that it prints holds the value,
    or the objectives and then the constraints, separated by spaces or commas.

    `{rate:.3e}` and `{ribs[2]}` work as in `str.format`, and a literal brace is doubled. An array that is a whole
    argument becomes an argument per entry; within a longer one, its entries are joined by commas.
    The program, its first argument, and any argument that starts with `./` or `../` are made absolute where they
    name a file, and are sent to nodes that lack them.
    """

    def __init__(self, arguments: Sequence[str | os.PathLike[str] | float]) -> None:
        if isinstance(arguments, str | bytes) or not isinstance(arguments, Sequence) or not arguments:
            raise ValueError(f'a Command takes a list, such as ["./sim", "--teeth", "{{teeth}}"], not {arguments!r}')
        self.given = [_escaped(os.fspath(a)) if isinstance(a, os.PathLike) else str(a) for a in arguments]
        self.templates = [_parsed(text) for text in self.given]
        self.files = {at: os.path.abspath(text) for at, text in self._literals() if _names_a_file(at, text)}
        self.timeout: float | None = None
        self.counts: tuple[int, int] | None = None  # of objectives and constraints

    def __repr__(self) -> str:
        return f"Command({self.given!r})"

    def serving(self, space: Space, n_objectives: int, n_constraints: int, timeout: float | None) -> "Command":
        """A copy for one run. Raises ValueError if the arguments do not fit the space."""
        if all(field is None for template in self.templates for _, field, _, _ in template):
            name = space.keys[0] if space.named else "x"
            raise ValueError(f"the command never sees the point: write {{{name}}} where a variable goes")
        self.arguments(space.points(space.domain.from_unit(np.zeros((1, space.domain.n))))[0])
        served = copy.copy(self)
        served.counts, served.timeout = (n_objectives, n_constraints), timeout
        return served

    def check_program(self) -> None:
        """Raises ValueError if this machine cannot run it."""
        for at, text in self._literals():
            if at == 0 and not shutil.which(self.files.get(0, text)):
                raise ValueError(f"the program {text} {'is not executable' if 0 in self.files else 'was not found'}")

    def arguments(self, point: Any) -> list[str]:
        values = {str(key): value for key, value in point.items()} if isinstance(point, Mapping) else {"x": point}
        arguments = []
        for at, template in enumerate(self.templates):
            parts = [(text, [] if field is None else _texts(field, spec, values)) for text, field, spec, _ in template]
            if at in self.files:
                arguments.append(self.files[at])
            elif len(parts) == 1 and not parts[0][0]:
                arguments += parts[0][1]
            else:
                arguments.append("".join(text + ",".join(entries) for text, entries in parts))
        return arguments

    def __call__(self, point: Any) -> Any:
        arguments = self.arguments(point)
        with tempfile.TemporaryFile() as output, tempfile.TemporaryFile() as errors:
            try:
                self._run(arguments, output, errors)
                return self._values(_tail(output, OUTPUT_TAIL))
            except Failed as failure:
                failure.details = f"$ {shlex.join(arguments)}\n{_tail(errors, ERROR_TAIL)}"
                raise

    def _run(self, arguments: list[str], output: IO[bytes], errors: IO[bytes]) -> None:
        with tempfile.TemporaryDirectory(prefix="islands-", ignore_cleanup_errors=True) as folder:
            streams: dict[str, Any] = {"stdin": subprocess.DEVNULL, "stdout": output, "stderr": errors}
            try:
                process = subprocess.Popen(arguments, cwd=folder, start_new_session=True, **streams)
            except OSError as error:
                if error.errno not in (errno.ENOENT, errno.EACCES, errno.ENOEXEC):  # a shortage may pass
                    raise
                hint = f"; {SCRIPT_HINT}" if shutil.which(arguments[0]) else ""
                raise Unusable(f"cannot run {arguments[0]} on {os.uname().nodename}: {error.strerror}{hint}") from None
            with process, warden.watching(process.pid, folder):
                status = _wait(process, self.timeout)
        if status < 0:
            raise Failed(f"the command was ended by signal {-status} ({signal.strsignal(-status)})")
        if status:
            raise Failed(f"the command exited with status {status}")

    def _values(self, output: str) -> Any:
        last = (output.strip().splitlines() or [""])[-1].strip()
        try:  # Fortran writes its exponents with a D
            numbers = [float(word.lower().replace("d", "e")) for word in re.split(r"[\s,;]+", last.strip("[](),; "))]
        except ValueError:
            numbers = []
        objectives, constraints = self.counts or (max(len(numbers), 1), 0)
        if len(numbers) != objectives + constraints:
            wanted = "a number" if objectives + constraints == 1 else f"{objectives + constraints} numbers"
            found = f"the command's last line is {last[:200]!r}" if last else "the command printed nothing"
            raise Failed(f"{found}; expected {wanted}")
        value = numbers[0] if objectives == 1 else numbers[:objectives]
        return (value, numbers[objectives:]) if constraints else value

    def _literals(self) -> Iterator[tuple[int, str]]:
        for at, template in enumerate(self.templates):
            if all(field is None for _, field, _, _ in template):
                yield at, "".join(text for text, _, _, _ in template)


def _wait(process: "subprocess.Popen[bytes]", timeout: float | None) -> int:
    """With a timeout, `wait` sleeps between looks, which can double the time of a short command."""
    if timeout is None:
        return process.wait()
    began, timer = time.monotonic(), threading.Timer(min(timeout, threading.TIMEOUT_MAX), process.kill)
    timer.start()
    try:
        status = process.wait()
    finally:
        timer.cancel()
    if status == -signal.SIGKILL and time.monotonic() >= began + timeout:
        raise Failed(timed_out(timeout))
    return status


def _escaped(text: str) -> str:
    return text.replace("{", "{{").replace("}", "}}")


def _parsed(text: str) -> list[Any]:
    try:
        return list(string.Formatter().parse(text))
    except ValueError as error:
        raise ValueError(f"the command's argument {text!r} is malformed ({error}); double a literal brace") from None


def _names_a_file(at: int, text: str) -> bool:
    return os.path.isfile(text) and ("/" in text if at == 0 else at == 1 or text.startswith(("./", "../")))


def _texts(field: str, spec: str, values: dict[str, Any]) -> list[str]:
    indexed = None if field in values else re.fullmatch(r"(.+)\[(\d+)\]", field)
    name = indexed[1] if indexed else field
    try:
        check_name("variable", name, values)
        value = values[name][int(indexed[2])] if indexed else values[name]
        return [format(entry, spec) for entry in (value.tolist() if isinstance(value, np.ndarray) else [value])]
    except (IndexError, TypeError, ValueError) as error:
        raise ValueError(f"in the command, {{{field}}}: {error}") from None


def _tail(file: IO[bytes], size: int) -> str:
    file.seek(max(file.seek(0, os.SEEK_END) - size, 0))
    return file.read().decode("utf-8-sig", errors="replace")
