"""The combinations of several attributes' groups."""

from itertools import product

import numpy as np

from fairspark.engine.array import gather_sums, map_blocks
from fairspark.errors import InputError
from fairspark.graph.groups import Groups

MAX_COMBINATIONS = 1000


def intersection(attributes: list[Groups]) -> Groups:
    """A node that lacks any of the labels is unlabelled. Empty combinations are left out."""
    shape = [len(groups.names) for groups in attributes]
    count = int(np.prod(shape, dtype=float))
    if len(shape) < 2 or count > MAX_COMBINATIONS:
        raise InputError(
            f"--intersect needs two or more --group-column, with at most {MAX_COMBINATIONS:,} "
            f"combinations of labels. There are {len(shape)}, with {count:,}."
        )
    codes = map_blocks(_combined, shape, *(groups.codes for groups in attributes))
    (sizes,) = gather_sums(map_blocks(np.bincount, codes, None, count + 1))
    names = [" & ".join(labels) for labels in product(*(groups.names for groups in attributes))]
    kept = np.append(np.flatnonzero(sizes[:-1]), count)
    return Groups(
        " & ".join(groups.attribute for groups in attributes),
        [names[code] for code in kept[:-1]],
        map_blocks(np.searchsorted, kept, codes),
        sizes[kept],
    )


def _combined(shape: list[int], *codes: np.ndarray) -> np.ndarray:
    labelled = np.all([own < size for own, size in zip(codes, shape, strict=True)], axis=0)
    return np.where(labelled, np.ravel_multi_index(codes, shape, mode="clip"), np.prod(shape))
