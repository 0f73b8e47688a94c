"""`islands study`."""

import json as json_module
import os
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from edacore.streams import stdout_to_stderr
from islands.cli import run
from islands.storage.plain import plain


def study(
    file: Annotated[str, Argument(help="A TOML file with the arms, the problems and the budget.")],
    seeds: Annotated[int | None, Option(help="Use the seeds 1 to this.")] = None,
    max_evals: Annotated[float | None, Option(help="The budget of a run, where its problem states none.")] = None,
    controls: Annotated[run.Flag, Option(help="Add the controls of each ensemble.")] = None,
    run_dir: Annotated[str | None, Option(help="Keep the runs here. Default: NAME.study beside NAME.toml.")] = None,
    backend: run.Backend = None,
    workers: Annotated[int | None, Option(help="At most this many runs at once.")] = None,
    address: run.Address = None,
    progress: run.Progress = None,
    json: Annotated[bool, Option("--json", help="Print the tables as one JSON object.")] = False,
) -> None:
    """Compare configurations over problems and seeds. The same command again runs only what is missing."""
    options = {name: value for name, value in locals().items() if value is not None and name not in ("file", "json")}
    from islands.cli.spelling import spelt
    from islands.cli.study_file import read
    from islands.studies import compare

    with stdout_to_stderr():
        arguments = read(Path(os.path.expanduser(file)))
        options = spelt(options)
        if options.get("backend") == "inline":
            arguments |= {"address": None, "resources": None}
        made = compare(**arguments | options)
    if json:
        tables = {name: [vars(record) for record in getattr(made, name)] for name in ("table", "comparisons")}
        print(json_module.dumps(plain(tables | {"ranks": made.ranks, "summary": made.summary()})))
    else:
        print(made.summary())
