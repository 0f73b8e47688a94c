"""How an epoch's evaluations are shared among the islands."""

import numpy as np

FLOOR = 0.04  # of all evaluations is split evenly, so that no island starves for good
BONUS = 4.0  # an island that made all the recent improvements weighs this much more
FRONT_BONUS = 30.0  # with several objectives, where credit is hypervolume and so says much more
MEMORY = 0.85  # what remains of an improvement's credit after an epoch
LEAST_GRANT = 8  # smaller shares are saved up, since waking an island has a price


class Allocation:
    """Equal shares, or shares in proportion to each island's own promise and its recent improvements."""

    def __init__(self, promises: list[float], adaptive: bool, several: bool = False) -> None:
        self.adaptive, self.bonus = adaptive, FRONT_BONUS if several else BONUS
        self.promises = np.array(promises, float)
        self.credit = np.zeros(len(promises))
        self.owed = np.zeros(len(promises))

    def observe(self, promises: dict[int, float], improvements: dict[int, float]) -> None:
        self.credit *= MEMORY
        for island, promise in promises.items():
            self.promises[island] = promise
        total = sum(improvements.values())
        for island, count in improvements.items():
            self.credit[island] += count / (total or 1)

    def grants(self, total: int) -> list[int]:
        count = len(self.owed)
        if not self.adaptive:
            return [total // count] * count
        weights = self.promises * (1 + self.bonus * self.credit / (1 + self.credit.sum())) + 1e-9
        self.owed += total * (FLOOR / count + (1 - FLOOR) * weights / weights.sum())
        grants = np.where(self.owed >= LEAST_GRANT, np.floor(self.owed), 0)
        self.owed -= grants
        return grants.astype(int).tolist()
