"""Ordinary inputs that break optimizers, on every kind of space."""

import random

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import Bounds

import islands
from edacore.spaces import Space
from islands import Binary, Choice, Integer, Real

SPACES = {
    "bits": Binary(20),
    "integers": Integer(0, 5, size=8),
    "wide integers": Integer(0, 5000, size=3),
    "reals": [(0, 1)] * 4,
    "mixed": {"a": Real(0, 1, size=2), "b": Integer(0, 5), "c": Choice([0, 1, 2]), "d": Binary(3)},
}
every_space = pytest.mark.parametrize("space", SPACES.values(), ids=SPACES)


def flat(x):
    return np.hstack(list(x.values()) if isinstance(x, dict) else x).astype(float)


def total(x):
    return flat(x).sum()


def run(function, space, **options):
    return islands.minimize(function, space, **{"backend": "inline", "seed": 1, "max_evals": 400} | options)


variables = st.one_of(
    st.builds(Binary, st.integers(1, 6)),
    st.builds(
        lambda a, span, size: Integer(a, a + span, size=size),
        st.integers(-9, 9),
        st.sampled_from([0, 1, 3, 40, 10**6]),
        st.none() | st.integers(1, 3),
    ),
    st.builds(lambda k, size: Choice([7, 2.5, -1, 9][:k], size=size), st.integers(1, 4), st.none() | st.integers(1, 3)),
    st.builds(lambda span, log: Real(0.5, 0.5 + span, log=log), st.sampled_from([0, 1e-9, 1, 1e9]), st.booleans()),
)


@settings(max_examples=60, deadline=None, derandomize=True)
@given(
    st.dictionaries(st.sampled_from("abcd"), variables, min_size=1),
    st.integers(1, 300),
    st.sampled_from([1, 9]),
    st.integers(0, 1),
    st.integers(1, 2),
)
def test_on_any_space_every_call_is_inside_it_and_the_result_is_true(space, budget, width, n_constraints, n_objectives):
    checker, calls = Space(space), []

    def values(x):
        return [np.sin(flat(x)).sum(), np.cos(flat(x)).sum()][:n_objectives]

    def objective(x):
        calls.append(checker.row(x))  # raises outside the space
        return (values(x), [np.cos(3 * total(x))]) if n_constraints else values(x)

    result = run(
        objective, space, max_evals=budget, width=width, n_constraints=n_constraints, n_objectives=n_objectives
    )
    assert result.nfev == len(calls) <= budget
    for x, fun in [(result.x, [result.fun])] if n_objectives == 1 else zip(result.x, result.fun.tolist(), strict=True):
        assert values(x) == fun
        assert result.feasible == (not n_constraints or np.cos(3 * total(x)) <= 0)


def test_fixed_variables_stay_and_the_rest_are_optimised():
    space = {"r": Real(1, 1), "c": Choice(["only"]), "i": Integer(3, 3), "bits": Binary(12)}
    x = run(lambda p: p["bits"].sum(), space).x
    assert (x["r"], x["c"], x["i"], x["bits"].sum()) == (1, "only", 3, 0)
    assert run(total, [(1, 1), (0, 1)]).x.tolist() == pytest.approx([1, 0], abs=1e-6)
    assert run(total, [(2, 2)]).x.tolist() == [2]


@pytest.mark.parametrize(
    ("space", "words"),
    [
        ({"gap": Real(2, 1)}, "'gap' are reversed"),
        ([(0, 1), (0, np.inf)], r"x\[1\] must be finite"),
        (Bounds([0, np.nan], [1, 1]), r"x\[1\] must be finite"),
        ({"n": Integer(0.5, 3)}, "'n' must be a whole number"),
        ({"rate": Real(0, 1, log=True)}, "'rate' has log=True"),
        ({"kind": Choice([])}, "'kind' has no options"),
        ({"kind": Choice("abc")}, "'kind' must be a list"),
        ({"kind": (0, 1)}, "'kind' must be a Binary"),
        ({}, "empty"),
        ([], "empty"),
        (Binary(0), "at least 1"),
        (Binary(10**9), "at most 1,000,000"),
        (7, "a space is"),
    ],
)
def test_a_bad_space_is_refused_by_name(space, words):
    with pytest.raises(ValueError, match=words):
        islands.minimize(total, space, max_evals=10)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"models": ["egca"]}, "did you mean 'ecga'"),
        ({"models": [islands.Island("comit", populaton=5)]}, "did you mean 'population'"),
        ({"models": [islands.Island("probe", depth=5)]}, "unknown probe option 'depth'"),
        ({"models": ["cma"]}, "These can: .*linkage-tree"),
        ({"max_eval": 5}, "did you mean 'max_evals'"),
        ({"max_evals": None}, "say when to stop"),
        ({"max_evals": 2.5}, "whole number"),
        ({"exchange": "elite"}, "did you mean 'elites'"),
        ({"exchange": islands.Exchange(topology=[(0, 9)])}, "at most 2"),
        ({"models": ["umda", "boa"], "n_islands": 1}, "models lists 2"),
        ({"linkage": [[0, 20]]}, "at most 19"),
        ({"linkage": [0, 1]}, "list of groups"),
        ({"x0": [1] * 19}, "needs 20 values"),
        ({"x0": [[0] * 20, [2] * 20]}, "2 is not a value"),
    ],
)
def test_bad_settings_are_refused_with_the_cause(options, words):
    with pytest.raises(ValueError, match=words):
        run(total, Binary(20), **options)


@pytest.mark.parametrize(
    ("space", "best"), [(Binary(1), 1), (Integer(-99, 99), 3), (Integer(0, 9999), 3), ([(0, 9)], 3)]
)
def test_one_variable(space, best):
    assert run(lambda x: (x - 3) ** 2, space).x == pytest.approx([best], abs=1e-3)


@every_space
@pytest.mark.parametrize("constrained", [False, True])
def test_nan_is_a_failure_and_never_the_result(space, constrained):
    def objective(x):
        hole = np.nan if np.sin(1 + 4 * flat(x)[0]) > 0 else 0.0
        return (total(x), [hole]) if constrained else total(x) + hole

    result = run(objective, space, n_constraints=int(constrained))
    assert result.fun == total(result.x) and np.sin(1 + 4 * flat(result.x)[0]) <= 0
    assert result.n_failures == len(result.failures) > 0 and result.nfev == 400


@every_space
@pytest.mark.parametrize("value", [np.inf, -np.inf, 1e308, 0])
def test_extreme_and_constant_values(space, value):
    assert run(lambda x: value, space).nfev == 400 or value == -np.inf  # which nothing could beat
    result = run(lambda x: value if np.sin(1 + 4 * flat(x)[0]) > 0 else total(x) - 1e5, space)
    assert result.fun == (value if value < 0 else total(result.x) - 1e5)


@pytest.mark.parametrize(
    ("value", "words"), [(None, "None"), ("1.5", "'1.5'"), (np.zeros(3), r"shape \(3,\)"), (1j, "1j")]
)
def test_an_unusable_return_is_an_error_at_once(value, words):
    with pytest.raises(islands.ObjectiveError, match=f"{words}.*expected a number") as caught:
        run(lambda x: value, Binary(20), on_error="skip")
    assert caught.value.result.nfev == 1


@pytest.mark.parametrize("wrap", [np.float32, np.int8, bool, lambda v: np.array([v]), lambda v: [v], np.asarray])
def test_any_kind_of_number_will_do(wrap):
    assert run(lambda x: wrap(x[0]), Binary(20)).fun == 0


@every_space
def test_when_every_evaluation_fails_it_stops_early_with_the_first_traceback(space):
    with pytest.raises(islands.ObjectiveError, match=r"(?s)Traceback.*test_awkward.*ZeroDivisionError") as caught:
        run(lambda x: 1 // 0, space, on_error="skip", max_evals=10**6)
    assert caught.value.result.nfev < 1000 and caught.value.result.x is None


@every_space
def test_an_objective_that_changes_its_argument_or_the_global_seeds_changes_nothing(space, same):
    def vandal(x):
        value = total(x)
        for part in x.values() if isinstance(x, dict) else [x]:
            part *= 0
        np.random.seed(0), random.seed(0)
        return value

    same(run(vandal, space), run(total, space))


@every_space
def test_the_users_generators_are_left_alone(space):
    before = random.getstate(), np.random.get_state()
    run(total, space, seed=None)
    np.testing.assert_equal((random.getstate(), np.random.get_state()), before)


@every_space
def test_without_a_feasible_point_the_least_violating_is_returned(space):
    result = run(lambda x: (-total(x), [1 + flat(x)[0]]), space, n_constraints=1, max_evals=1500)
    assert not result.feasible and "no feasible point" in result.message and flat(result.x)[0] < 1e-3


@pytest.mark.parametrize(("bits", "budget"), [(3, 100), (8, 5000)])
def test_a_small_space_ends_early_with_its_best_point(bits, budget):
    table = np.random.default_rng(0).random(2**bits)
    result = run(lambda x: table[x @ 2 ** np.arange(bits)], Binary(bits), max_evals=budget)
    assert result.fun == table.min() and result.nfev <= 3 * 2**bits and "every point" in result.message


def test_reals_between_close_bounds_run_out():
    result = run(total, [(1, 1 + 4e-16)])
    assert result.fun == 1 and "every point" in result.message


def test_points_come_in_plain_types_and_options_as_given():
    options = [None, "text", (1, 2), [3], 4.5, True]
    seen = []
    run(lambda p: seen.append(p) or len(range(p["teeth"])), {"teeth": Integer(12, 60), "kind": Choice(options)})
    assert {type(p["teeth"]) for p in seen} == {int}
    assert {repr(p["kind"]) for p in seen} == set(map(repr, options))
    assert run(lambda x: (2 * x - 1).sum(), Binary(20)).fun == -20


@every_space
@pytest.mark.parametrize("count", [None, 3])
def test_x0_is_evaluated_first_and_never_lost(space, count):
    checker = Space(space)
    points = list(checker.points(checker.domain.sample(count or 1, np.random.default_rng(5))))
    calls = []

    def needle(x):
        calls.append(flat(x))
        return -float(np.array_equal(flat(x), flat(points[-1])))

    assert run(needle, space, x0=points if count else points[0]).fun == -1
    np.testing.assert_equal(calls[: len(points)], list(map(flat, points)))
