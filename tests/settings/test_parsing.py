from datetime import date
from pathlib import Path

import numpy as np
import pytest

from fairspark.errors import InputError
from fairspark.settings.jobs import AuditSettings
from fairspark.settings.parsing import parse


@pytest.mark.parametrize(
    ("name", "given", "read"),
    [
        ("protected", True, "true"),
        ("protected", np.True_, "true"),
        ("protected", 1, "1"),
        ("protected", np.int64(0), "0"),
        ("output", Path("a/b"), "a/b"),
        ("top_k", "all", "all"),
        ("top_k", "1e3", 1000),
        ("seed", str(2**62 + 1), 2**62 + 1),
        ("phi", np.float32(0.5), 0.5),
        ("undirected", "false", False),
        ("run_date", "2026-01-05", date(2026, 1, 5)),
        ("run_date", date(2026, 1, 5), date(2026, 1, 5)),
        ("group_column", "gender", ("gender",)),
        ("group_column", np.array(["gender", "age"]), ("gender", "age")),
        ("targets", {"F": 0.4, 1: 0.1}, ("F=0.4", "1=0.1")),
        ("bins", {"group": [30, 365]}, ("group=30,365",)),
    ],
)
def test_a_value_is_read_as_if_it_had_been_typed(name, given, read):
    value = getattr(parse(AuditSettings, {name: given}), name)
    assert (value, type(value)) == (read, type(read))


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"phi": 1}, "--phi is '1': give a number that is above 0 and below 1."),
        ({"fail_below": "inf"}, "--fail-below is 'inf': give a number that is above 0."),
        ({"top_k": 2.5}, "--top-k is '2.5': give a whole number or 'auto' or 'all'."),
        ({"top_k": True}, "--top-k is 'true': give a whole number or 'auto' or 'all'."),
        ({"bad_rows": "skip"}, "--bad-rows is 'skip': give 'stop' or 'drop'."),
        ({"run_date": "5/1/26"}, "--run-date is '5/1/26': give a date, as YYYY-MM-DD."),
        ({"protected": ["F"]}, "--protected cannot be a list: give text."),
        ({"weight": "w"}, "Unknown setting 'weight'. Did you mean 'weight_column'?"),
        ({"tolerence": 1}, "Unknown setting 'tolerence'. Did you mean 'tolerance'?"),
    ],
)
def test_a_wrong_value_is_told_what_to_be(given, message):
    with pytest.raises(InputError) as caught:
        parse(AuditSettings, given)
    assert str(caught.value) == message
