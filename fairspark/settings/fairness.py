"""Which groups there are, and what each is owed."""

from dataclasses import dataclass

from fairspark.settings.option import option


@dataclass(frozen=True, kw_only=True)
class Fairness:
    protected: str | None = option(
        None, "The label of the protected group. Without it, an audit looks at every group."
    )
    phi: float | None = option(
        None, "Its target share. By default, its share of the labelled nodes.", gt=0, lt=1
    )
    targets: tuple[str, ...] = option(
        (),
        "Target shares of any groups, as LABEL=SHARE or COLUMN:LABEL=SHARE. The groups that are "
        "not named split the rest by size.",
    )
    bins: tuple[str, ...] = option(
        (),
        "Cut a column of numbers into quantiles (age=4) or at given edges (age=30,365). By "
        "default, one with too many values to be labels is cut into quartiles, unless you "
        "say zip=none.",
    )
    intersect: bool = option(False, "Also measure each combination of the group columns' labels.")
    max_unlabelled: float = option(
        0.5,
        "Stop if more than this share of the edges' sources, or targets, have no label.",
        ge=0,
        le=1,
    )
