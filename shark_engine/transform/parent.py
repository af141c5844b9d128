"""Where the rows of a child job, which clusters one cluster of its parent again, stood in that parent."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import polars as pl

from shark_engine.kernels.arrays import Flags

#: The columns of a membership. `inside` says whether a row is in the cluster that is opened. `group` is
#: there if the child keeps its parent's groups, and has each event's group in the parent, or null.
INSIDE = "inside"
GROUP = "group"


@dataclass(frozen=True, eq=False)
class Membership:
    """Where some rows stood in the parent job."""

    frame: pl.DataFrame

    @property
    def inside(self) -> Flags:
        return self.frame[INSIDE].to_numpy()

    @property
    def keeps_groups(self) -> bool:
        return GROUP in self.frame

    @property
    def used(self) -> Flags:
        """The rows that the child reads. Other clusters' groups are rolled up too, to keep their place."""
        return self.frame[GROUP].is_not_null().to_numpy() if self.keeps_groups else self.inside


class SameGroups(NamedTuple):
    rolled_up: Flags  # for each event
    members: pl.Series  # for each event that is rolled up: its group, numbered from 0 in the parent's order
    inside: Flags  # for each group: whether it is clustered


def same_groups(groups: pl.Series, wanted: Flags) -> SameGroups:
    """Return the parent's groups, given each event's group there and whether the child wants the event.

    A group with wanted events is made of those alone. Any other keeps all its events, and is left out.
    """
    members = (groups.rank("dense") - 1).cast(pl.UInt32)
    numbers = members.to_numpy()
    inside = np.bincount(numbers, weights=wanted) > 0
    rolled_up = wanted | ~inside[numbers]
    return SameGroups(rolled_up, members.filter(rolled_up), inside)


def in_parent_order(groups: pl.DataFrame, members: pl.Series, parent_members: pl.Series) -> pl.DataFrame:
    """Return the `groups` that `members` index, reordered so that `parent_members` index them."""
    order = np.zeros(groups.height, np.int64)
    order[parent_members.to_numpy()] = members.to_numpy()
    return groups[order]
