"""Which code this is, for telling whether another process or a saved state has the same."""

import functools
import hashlib
from pathlib import Path

PACKAGES = ("edacore", "islands")


@functools.cache
def fingerprint() -> str:
    """A hash of the source, which tells apart two checkouts of one version."""
    digest, root = hashlib.sha256(), Path(__file__).parent.parent
    for path in sorted(path for package in PACKAGES for path in (root / package).rglob("*.py")):
        digest.update(path.read_text(encoding="utf-8").encode())
    return digest.hexdigest()[:12]
