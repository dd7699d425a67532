"""The share that each group is owed."""

from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from fairspark.engine.array import Array
from fairspark.errors import InputError
from fairspark.graph.groups import Groups
from fairspark.graph.labels import code_of
from fairspark.settings.fairness import Fairness

_ROUNDING = 1e-9


class Attribute(NamedTuple):
    """The groups of a column or of an intersection, and the share that each is owed."""

    groups: Groups
    targets: np.ndarray


@dataclass(frozen=True)
class Targets:
    groups: Groups
    shares: np.ndarray  # of the mass on labelled nodes, by group
    protected: int

    @property
    def phi(self) -> float:
        return float(self.shares[self.protected])

    @property
    def marks(self) -> np.ndarray:
        """A row for each code that has nodes: 1_R and, unless all nodes are labelled, 1_L."""
        codes = np.arange(len(self.groups.sizes))
        both = np.column_stack([codes == self.protected, codes != self.groups.unlabelled]) * 1.0
        return both if self.groups.sizes[-1] else both[:-1, :1]

    def protected_and_labelled(self) -> Array:
        return self.groups.at_nodes(self.marks)

    def excess(self, share: float) -> Array:
        """f = 1_R − share·1_L. Scores times f add up to 0 if the protected group has that share."""
        by_group = np.equal(np.arange(len(self.shares)), self.protected) - share
        return self.groups.at_nodes(np.append(by_group, 0))


def with_targets(
    attributes: list[Groups], settings: Fairness, protected: int | None
) -> list[Attribute]:
    """The targets that the user gave, and for all other groups their share of the nodes."""
    named: list[dict[int, float]] = [{} for _ in attributes]
    if settings.phi is not None:
        if protected is None:
            raise InputError("--phi is the target of one group: name that with --protected.")
        named[0][protected] = settings.phi
    for target in settings.targets:
        column, label, share = _parsed(target, attributes)
        code = code_of(label, attributes[column].names, attributes[column].attribute, "--targets")
        if named[column].setdefault(code, share) != share:
            raise InputError(f"'{label}' has two different targets.")
    return list(map(Attribute, attributes, map(target_shares, attributes, named)))


def target_shares(groups: Groups, named: dict[int, float]) -> np.ndarray:
    """The groups that are not named split the rest in proportion to their sizes."""
    rest, all_named = 1 - sum(named.values()), len(named) == len(groups.names)
    if abs(rest) > _ROUNDING if all_named else rest < _ROUNDING:
        aim = "add up to 1" if all_named else "leave something for the other groups"
        raise InputError(
            f"The targets for '{groups.attribute}' add up to {1 - rest:g}. They must {aim}."
        )
    shares = groups.sizes[:-1].astype(float)
    shares[list(named)] = 0
    shares *= rest / max(1, shares.sum())
    shares[list(named)] = list(named.values())
    return shares


def _parsed(target: str, attributes: list[Groups]) -> tuple[int, str, float]:
    """The number of the group column, the label and the share in [COLUMN:]LABEL=SHARE."""
    label, _, number = target.rpartition("=")
    prefix, colon, rest = label.partition(":")
    column, columns = 0, [own.attribute.casefold() for own in attributes]
    if colon and prefix.casefold() in columns:
        column, label = columns.index(prefix.casefold()), rest
    with suppress(ValueError):
        if label and 0 < float(number) < 1:
            return column, label, float(number)
    raise InputError(f"--targets has '{target}'. Write LABEL=SHARE, with 0 < SHARE < 1.")
