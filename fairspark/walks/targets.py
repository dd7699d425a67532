"""The share that each group is owed."""

from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from fairspark.engine.array import Distributed
from fairspark.errors import InputError
from fairspark.graph.groups import Groups
from fairspark.graph.labels import Labels
from fairspark.settings.fairness import Fairness

_ROUNDING = 1e-9


@dataclass(frozen=True)
class Targets:
    groups: Groups
    shares: np.ndarray  # of the mass on labelled nodes, by group
    protected: int

    @property
    def phi(self) -> float:
        return float(self.shares[self.protected])

    @property
    def masses(self) -> np.ndarray:
        """What a fair ranking gives each code. The unlabelled get their share of all nodes."""
        unlabelled = self.groups.sizes[-1] / self.groups.sizes.sum()
        return np.append(self.shares * (1 - unlabelled), unlabelled)

    def protected_and_labelled(self) -> Distributed[np.ndarray]:
        """A column that marks the protected group and, unless all are, one for the labelled."""
        members = self.groups.members([self.protected, self.groups.unlabelled])
        if not self.groups.sizes[-1]:
            return members[:, :1]
        return members * np.array([1, -1]) + np.array([0, 1])  # the second becomes 1 less itself


def named_shares(settings: Fairness, labels: list[Labels]) -> list[dict[int, float]]:
    """For each group column, the targets that the user gave, by code."""
    named: list[dict[int, float]] = [{} for _ in labels]
    if settings.phi is not None:
        named[0][labels[0].code(settings.protected, "--protected")] = settings.phi
    for target in settings.targets:
        column, label, share = _parsed(target, labels)
        if named[column].setdefault(labels[column].code(label, "--targets"), share) != share:
            raise InputError(f"'{label}' has two different targets.")
    for own_labels, shares in zip(labels, named, strict=True):
        _check_total(own_labels, shares)
    return named


def target_shares(groups: Groups, named: dict[int, float]) -> np.ndarray:
    """The groups that are not named split the rest in proportion to their sizes."""
    shares = groups.sizes[:-1].astype(float)
    shares[list(named)] = 0
    shares *= (1 - sum(named.values())) / max(1, shares.sum())
    shares[list(named)] = list(named.values())
    return shares


def _parsed(target: str, labels: list[Labels]) -> tuple[int, str, float]:
    """The number of the group column, the label and the share in [COLUMN:]LABEL=SHARE."""
    label, _, number = target.rpartition("=")
    prefix, colon, rest = label.partition(":")
    column, columns = 0, [own.column.casefold() for own in labels]
    if colon and prefix.casefold() in columns:
        column, label = columns.index(prefix.casefold()), rest
    with suppress(ValueError):
        if label and 0 < float(number) < 1:
            return column, label, float(number)
    raise InputError(f"--targets has '{target}'. Write LABEL=SHARE, with 0 < SHARE < 1.")


def _check_total(labels: Labels, shares: dict[int, float]) -> None:
    total, all_named = sum(shares.values()), len(shares) == len(labels.names)
    is_wrong = abs(1 - total) > _ROUNDING if all_named else 1 - total < _ROUNDING
    if shares and is_wrong:
        aim = "add up to 1" if all_named else "leave something for the other groups"
        raise InputError(f"The targets for '{labels.column}' add up to {total:g}. They must {aim}.")
