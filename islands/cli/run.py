"""`islands run`."""

from typing import Annotated, Any

from typer import Argument, Option

import islands
from islands import problems
from islands.cli.functions import load_function
from islands.cli.output import show

DEFAULT_BUDGET = 1_000_000


def run(
    problem: Annotated[str, Argument(help="A built-in such as trap5:100, an instance file, or file.py:function.")],
    max_evals: Annotated[float | None, Option(help=f"Default: {DEFAULT_BUDGET:,}, unless --max-time is given.")] = None,
    max_time: Annotated[float | None, Option(help="In seconds.")] = None,
    target: Annotated[float | None, Option(help="Stop at this value. Default: the known optimum.")] = None,
    seed: Annotated[int | None, Option(help="Fixes the result.")] = None,
    models: Annotated[str | None, Option(help="One island each, such as ecga,boa; see `islands models`.")] = None,
    n_islands: Annotated[int | None, Option(help="Repeat the models to this many islands.")] = None,
    exchange: Annotated[str | None, Option(help="both, elites, linkage or none.")] = None,
    allocation: Annotated[str | None, Option(help="equal or adaptive.")] = None,
    width: Annotated[int | None, Option(help="The least number of evaluations in flight.")] = None,
    backend: Annotated[str | None, Option(help="ray or inline.")] = None,
    workers: Annotated[int | None, Option(help="At most this many objective calls at once.")] = None,
    on_error: Annotated[str | None, Option(help="raise or skip.")] = None,
    format: Annotated[str | None, Option(help="Of an instance file: cnf, wcnf, maxcut, qubo, mknap, ising.")] = None,
    instance: Annotated[int | None, Option(help="Which one, from 1, of a file that holds several.")] = None,
    bits: Annotated[int | None, Option(help="For a function: its number of bits. Default: the file's `space`.")] = None,
    maximize: Annotated[bool, Option("--maximize", help="For a function: maximise it.")] = False,
    vectorized: Annotated[bool, Option("--vectorized", help="For a function: it takes a row per point.")] = False,
    progress: Annotated[bool | None, Option(help="The live display. Default: on in a terminal.")] = None,
    json: Annotated[bool, Option("--json", help="Print the result as one JSON object.")] = False,
) -> None:
    """Optimise a problem."""
    settings: dict[str, Any] = {
        "max_evals": DEFAULT_BUDGET if max_evals is None and max_time is None else max_evals,
        "max_time": max_time,
        "target": target,
        "seed": seed,
        "models": None if models is None else [name.strip() for name in models.split(",")],
        "n_islands": n_islands,
        "exchange": exchange,
        "allocation": allocation,
        "width": width,
        "backend": backend,
        "workers": workers,
        "on_error": on_error,
        "progress": progress,
    }

    def optimise() -> islands.Result:
        if ".py:" in problem or problem.endswith(".py"):
            function, module = load_function(problem)
            space = getattr(module, "space", None) if bits is None else islands.Binary(bits)
            if space is None:
                raise ValueError(f"{problem} needs a space: give --bits N, or define `space` in the file")
            return (islands.maximize if maximize else islands.minimize)(
                function, space, vectorized=vectorized, **settings
            )
        if bits is not None or maximize or vectorized:
            raise ValueError(
                "--bits, --maximize and --vectorized are for file.py:function; this problem states its own"
            )
        known = problems.load(problem, format=format, instance=instance)
        settings.update(target=known.optimum if target is None else target, vectorized=True)
        settings.update(n_objectives=known.n_objectives, n_constraints=known.n_constraints)
        return (islands.maximize if known.maximize else islands.minimize)(known.objective, known.space, **settings)

    show(optimise, json)
