"""`islands models`."""

from edacore import catalogue


def models() -> None:
    """List the models, with when to use which."""
    width = max(map(len, catalogue.names()))
    for name in catalogue.names():
        print(f"{name:{width}}  {' '.join(entry.use for entry in catalogue.ENTRIES if entry.name == name)}")
