"""The model of `linkage-tree` by itself: its tree, and the trials that mixing would make."""

from dataclasses import dataclass

import numpy as np

from edacore.discrete.clustering import Tree, cluster
from edacore.learning import Model, Selection
from edacore.linkage import pairs_within
from edacore.pooling import dependence

LINKED = 5  # the variables of a mask up to this size are stated as linked


@dataclass(frozen=True, eq=False)
class TreeMixing(Model):
    tree: Tree
    rows: np.ndarray

    def sample(self, count: int, rng: np.random.Generator) -> np.ndarray:
        """Each sample is a random row, with one random mask taken from a random donor."""
        rows, donors = rng.choice(self.rows, count), rng.choice(self.rows, count)
        if not len(self.tree.spans):
            return rows
        spans = self.tree.spans.take(rng.integers(len(self.tree.spans), size=count), axis=0)
        places = np.argsort(self.tree.leaves)
        return np.where((spans[:, :1] <= places) & (places < spans[:, 1:]), donors, rows)

    def linkage(self) -> np.ndarray:
        pairs = pairs_within(mask for mask in self.tree.masks() if len(mask) <= LINKED)
        return np.unique(np.sort(pairs), axis=0)


def learn(selection: Selection) -> TreeMixing:
    similarity = selection.hinted(dependence(selection.rows, selection.domain.cardinalities), 0.5)
    return TreeMixing(cluster(np.minimum(similarity, 1, out=similarity), selection.rng), selection.rows)
