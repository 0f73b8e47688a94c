"""`minimize`, `maximize` and `load`."""

import contextlib
import os
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any

from edacore import kernels
from edacore.spaces import Space
from islands.adapters import adapted
from islands.archipelago.assembly import Archipelago, assemble
from islands.archipelago.course import Course
from islands.archipelago.ledger import Ledger
from islands.display import Display
from islands.driving.driver import Driver, Runtime
from islands.errors import SaveError
from islands.evaluation.command import Command
from islands.evaluation.objective import Objective
from islands.result import Result
from islands.runtimes import shipping
from islands.runtimes.inline import InlineRuntime
from islands.settings import Settings

if TYPE_CHECKING:
    from islands.storage.folder import RunFolder


def minimize(objective: Any, space: Any = None, **settings: Any) -> Result:
    """Search `space` for the point where `objective` is least.

    objective: a function of one point, or a `Command`; or an `ioh` or pymoo problem, which brings its space and sense.
    space: a `Binary`, `Integer`, `Choice` or `Real`, a dict of them, or a list of (low, high) pairs.
    max_evals, max_time, target: when to stop. At least one is needed.
    seed: fixes the result, on any backend and any number of workers.
    models: one island per entry, a name or an `Island`. Default: an ensemble chosen from the space.
    backend: "ray" (default), or "inline" for this process.
    run_dir: where the run is saved as it goes. The same call again goes on from there.

    `islands.settings.Settings` lists the other keywords, and docs/reference.md describes them all.
    Raises ValueError on bad input before anything starts. `ObjectiveError` and `Interrupted` carry `.result`.
    """
    return optimise(*adapted(objective, space, settings, sign=1.0))


def maximize(objective: Any, space: Any = None, **settings: Any) -> Result:
    """Search `space` for the point where `objective` is greatest. The arguments are those of `minimize`."""
    return optimise(*adapted(objective, space, settings, sign=-1.0))


def load(run_dir: str | os.PathLike[str]) -> Result:
    """The result so far of the run in `run_dir`, whether it is going, finished or broken off."""
    from islands.storage import results

    return results.load(run_dir)


def optimise(
    function: Callable[[Any], Any], space: Space, settings: Settings, sign: float, job: dict[str, Any] | None = None
) -> Result:
    """`job` is kept in the run folder, for the command line to start the run again."""
    if settings.max_evals is None and settings.max_time is None and settings.target is None:
        raise ValueError("say when to stop: give max_evals, max_time or target")
    objective = _objective(function, space, settings, sign)
    shipped = shipping.pickled(objective) if settings.backend == "ray" else b""
    with _opened(function, objective, settings, job) as (archipelago, course, folder):
        driver = Driver(space, settings, course, Display(settings.progress), folder)
        try:
            with driver.interrupts:
                return _drive(driver, archipelago, objective, shipped)
        except SaveError as error:
            error.result = driver.result(str(error))
            raise
        finally:
            driver.display.close(lambda: driver.result("finished"))


def _objective(function: Callable[[Any], Any], space: Space, settings: Settings, sign: float) -> Objective:
    counts = settings.n_objectives, settings.n_constraints
    if not callable(function):
        raise ValueError(f"the objective must be callable, not {function!r}")
    if isinstance(function, Command):
        if settings.vectorized:
            raise ValueError("a Command takes one point, so it cannot be vectorized")
        function = function.serving(space, *counts, settings.timeout)
        if settings.backend == "inline":
            function.check_program()
    elif settings.timeout and settings.backend == "inline":
        raise ValueError('timeout needs backend="ray" or a Command: a function in this process cannot be stopped')
    return Objective(function, space, sign, *counts, settings.vectorized, settings.on_error == "skip")


@contextlib.contextmanager
def _opened(
    function: Callable[[Any], Any], objective: Objective, settings: Settings, job: dict[str, Any] | None
) -> Iterator[tuple[Archipelago, Course, "RunFolder | None"]]:
    """The run at its start, or as its folder left it."""
    if settings.folder is None:
        yield *_fresh(objective, settings), None
        return
    from islands.storage import identity
    from islands.storage.folder import RunFolder, saved_seed

    if settings.seed is None:
        settings.seed = saved_seed(settings.folder)
    archipelago, course = _fresh(objective, settings)
    target = archipelago.islands[0].target
    with contextlib.closing(RunFolder(settings.folder, objective, settings)) as folder:
        folder.claim(identity.describe(function, objective.space, settings, objective.sign), job)
        course = folder.restore(archipelago, course)
        course.aim(archipelago.islands, target)
        yield archipelago, course, folder


def _fresh(objective: Objective, settings: Settings) -> tuple[Archipelago, Course]:
    archipelago = assemble(objective.space, settings, objective.sign)
    ledger = Ledger(archipelago.task, archipelago.models, objective.sign, settings.fix_seed())
    return archipelago, Course(ledger, archipelago.plan)


def _drive(driver: Driver, archipelago: Archipelago, objective: Objective, shipped: bytes) -> Result:
    runtime: Runtime
    with contextlib.ExitStack() as stack:  # an interrupted run is saved first, as the signal may have ended Ray
        try:
            if not kernels.any_cached():
                driver.display.say("First run: compiling the kernels, which later runs reuse if they can be saved.")
            if driver.folder:
                with contextlib.closing(InlineRuntime(archipelago, None)) as runtime:
                    if message := driver.replay(runtime):
                        return driver.finish(runtime, message)
                driver.publish("running")
            if shipped:
                driver.display.say(f"Starting {len(archipelago.islands)} islands on Ray.")
                from islands.runtimes.on_ray import RayRuntime

                runtime = RayRuntime(archipelago, objective, shipped, driver)
            else:
                runtime = InlineRuntime(archipelago, objective)
            stack.callback(runtime.close)
            return driver.finish(runtime, driver.run(runtime))
        except KeyboardInterrupt:
            raise driver.interrupted() from None
