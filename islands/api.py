"""`minimize` and `maximize`."""

import contextlib
from collections.abc import Callable
from typing import Any

from edacore import kernels
from edacore.spaces import Space
from islands.archipelago import Archipelago, assemble
from islands.display import Display
from islands.driver import Driver
from islands.errors import Interrupted
from islands.ledger import Ledger
from islands.objective import Objective
from islands.result import Result
from islands.runtimes.base import Runtime
from islands.runtimes.inline import InlineRuntime
from islands.settings import Settings


def minimize(objective: Callable[[Any], Any], space: Any, **settings: Any) -> Result:
    """Search `space` for the point where `objective` is least.

    space: a `Binary`, `Integer`, `Choice` or `Real`, a dict of them, or a list of (low, high) pairs.
    max_evals, max_time, target: when to stop. At least one is needed.
    seed: fixes the result, on any backend and any number of workers.
    models: one island per entry, a name or an `Island`. Default: an ensemble chosen from the space.
    backend: "ray" (default), or "inline" for this process.

    `islands.settings.Settings` lists the other keywords, and docs/reference.md describes them all.
    Raises ValueError on bad input before anything starts. `ObjectiveError` and `Interrupted` carry `.result`.
    """
    return _optimise(objective, Space(space), Settings.of(settings), sign=1.0)


def maximize(objective: Callable[[Any], Any], space: Any, **settings: Any) -> Result:
    """Search `space` for the point where `objective` is greatest. The arguments are those of `minimize`."""
    return _optimise(objective, Space(space), Settings.of(settings), sign=-1.0)


def _optimise(function: Callable[[Any], Any], space: Space, settings: Settings, sign: float) -> Result:
    if not callable(function):
        raise ValueError(f"the objective must be callable, not {function!r}")
    if settings.max_evals is None and settings.max_time is None and settings.target is None:
        raise ValueError("say when to stop: give max_evals, max_time or target")
    skip = settings.on_error == "skip"
    objective = Objective(
        function, space, sign, settings.n_objectives, settings.n_constraints, settings.vectorized, skip
    )
    archipelago = assemble(space, settings, sign)
    ledger = Ledger(archipelago.task, archipelago.models, sign, settings.fix_seed())
    shipped = _shipped(objective) if settings.backend == "ray" else None
    display = Display(settings.progress)
    driver = Driver(space, settings, ledger, archipelago.plan, display)
    try:
        if not kernels.any_cached():
            display.say("First run: compiling the kernels, which later runs will reuse.")
        with contextlib.closing(_runtime(archipelago, objective, shipped, settings, display)) as runtime:
            return driver.run(runtime)
    except KeyboardInterrupt as error:
        raise error if isinstance(error, Interrupted) else driver.interrupted() from None
    finally:
        display.close(lambda: driver.result("finished"))


def _shipped(objective: Objective) -> bytes:
    import cloudpickle

    try:
        return cloudpickle.dumps(objective)
    except Exception as error:
        raise ValueError(
            f'the objective cannot be sent to Ray ({error}); open such things inside it, or use backend="inline"'
        ) from None


def _runtime(
    archipelago: Archipelago, objective: Objective, shipped: bytes | None, settings: Settings, display: Display
) -> Runtime:
    if shipped is None:
        return InlineRuntime(archipelago, objective)
    display.say(f"Starting {len(archipelago.islands)} islands on Ray.")
    from islands.runtimes.on_ray import RayRuntime

    return RayRuntime(archipelago, shipped, settings.workers)
