"""The discrete estimation-of-distribution algorithms."""

import functools
from typing import Any

from edacore.entry import Entry, discrete_only
from edacore.learning import Learner
from edacore.models import bmda, boa, cga, comit, deum, ebna, ecga, hboa, lfda, mimic, mn_eda, moa, pbil, umda
from edacore.search.sizing import learner_entry


def _entry(name: str, learner: Learner, max_variables: int, use: str, **defaults: Any) -> Entry:
    return learner_entry(name, use, learner, functools.partial(discrete_only, max_variables=max_variables), **defaults)


# fmt: off
ENTRIES: list[Entry] = [
    _entry("umda", umda.learn, 1_000_000, "independent variables; noise; very many variables",
           replacement="full", share=0.25, margin=1.0),
    _entry("pbil", pbil.learn, 1_000_000, "independent variables, learnt in small steps",
           replacement="full", share=0.125, margin=1.0, patience=20),
    _entry("cga", cga.learn, 1_000_000, "independent variables, in very little memory",
           replacement="full", share=1.0, offspring=0.125, margin=1.0, patience=200),
    _entry("deum", deum.learn, 2_000, "costs that are sums of terms in one or two variables: Ising, Max-Cut, QUBO",
           share=1.0, offspring=0.25, first_population=128, patience=2),
    _entry("mimic", mimic.learn, 10_000, "dependencies along a chain",
           share=0.3, margin=0.5, first_population=64),
    _entry("comit", comit.learn, 10_000, "pairwise dependencies, at any size",
           share=0.3, margin=0.5, first_population=64),
    _entry("bmda", bmda.learn, 10_000, "a few pairwise dependencies among independent variables",
           share=0.3, margin=0.5, first_population=64),
    _entry("ecga", ecga.learn, 3_000, "separate blocks of variables, even deceptive ones",
           share=0.25, first_population=64),
    _entry("boa", boa.learn, 3_000, "overlapping blocks of bounded size",
           share=0.3, first_population=64),
    _entry("ebna", ebna.learn, 3_000, "overlapping blocks, with a network that is revised, not rebuilt",
           share=0.3, first_population=64),
    _entry("lfda", lfda.learn, 3_000, "overlapping blocks, with a penalty to set the network's density",
           share=0.3, first_population=64),
    _entry("hboa", hboa.learn, 3_000, "hierarchies of blocks, and many optima",
           replacement="restricted", first_population=64),
    _entry("mn-eda", mn_eda.learn, 2_000, "dependencies with cycles, in small cliques",
           share=0.3, first_population=64),
    _entry("moa", moa.learn, 2_000, "dependencies with cycles, in small neighbourhoods",
           share=0.3, cooling=0.5, first_population=64),
]
# fmt: on
