"""The text of a file that a user wrote."""

import bz2
import gzip
import lzma
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

PACKED: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".xz": lzma.open, ".lzma": lzma.open, ".bz2": bz2.open}


def suffix(path: Path) -> str:
    """The suffix that tells the format, in lower case. Packers add theirs after it, and Notepad adds .txt."""
    name = path.stem if path.suffix.lower() in PACKED else path.name
    return Path(name.lower().removesuffix(".txt")).suffix


def read(path: Path, limit: int) -> str:
    """At most `limit` characters. Bytes that are not UTF-8 become U+FFFD, which does no harm in a comment."""
    try:
        with PACKED.get(path.suffix.lower(), open)(path, "rt", encoding="utf-8-sig", errors="replace") as file:
            text: str = file.read(limit + 1)
    except (OSError, EOFError, lzma.LZMAError, zlib.error) as error:
        raise ValueError(f"cannot read {path}: {getattr(error, 'strerror', None) or error}") from None
    if len(text) > limit:
        raise ValueError(f"{path} is larger than the limit of {limit >> 20} MiB")
    if "\0" in text:
        line = text.count("\n", 0, text.index("\0")) + 1
        raise ValueError(f"{path}, line {line}: this is not UTF-8 text; unpack the file, or save it as UTF-8")
    return text.replace("\x1a", "").replace("\ufeff", "")  # DOS ends a file with Ctrl-Z; joined files keep their marks
