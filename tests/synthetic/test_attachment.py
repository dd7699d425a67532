from random import Random

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import chi2_contingency

from fairspark.errors import InputError
from fairspark.settings.parsing import parse
from fairspark.settings.synthetic import GenerateSettings, StudySettings
from fairspark.synthetic.attachment import Model

homophilies = st.sampled_from([0, 1e-300, 1e-9, 0.3, 0.5, 1 - 1e-12, 1])


def by_rejection(node_count, red_share, homophily, seed):
    """The model as it is defined, for two links a node, from a triangle with one red node."""
    random, colours, links = Random(seed), [1, 0, 0], [(1, 0), (2, 0), (2, 1)]
    for node in range(3, node_count):
        colour, targets = int(random.random() < red_share), set()
        while len(targets) < 2:
            target = random.choice(random.choice(links))
            alike = colours[target] == colour
            if random.random() < (homophily[colour] if alike else 1 - homophily[colour]):
                targets.add(target)
        links += [(node, target) for target in targets]
        colours.append(colour)
    return colours, [older for _, older in links]


def test_it_has_the_distribution_of_drawing_until_accepted():
    def outcome(colours, older):
        return colours[-1] * 36 + min(older[-2:]) * 6 + max(older[-2:])

    model, seeds = Model(7, 2, 0.4, red_homophily=0.85, blue_homophily=0.3), range(6000)
    ours = [outcome(n.colours.tolist(), n.older.tolist()) for n in map(model.grow, seeds)]
    theirs = [outcome(*by_rejection(7, 0.4, (0.3, 0.85), -seed - 10**6)) for seed in seeds]
    counts = np.array([np.bincount(found, minlength=72) for found in (ours, theirs)])
    assert chi2_contingency(counts[:, counts.any(axis=0)]).pvalue > 0.001


@given(
    st.integers(1, 6),
    st.integers(1, 80),
    st.sampled_from([1e-9, 0.05, 0.5, 0.999]),
    homophilies,
    homophilies,
    st.integers(0, 99),
)
def test_it_ends_with_as_many_distinct_links_as_can_be_had(links, more, share, red, blue, seed):
    colours, newer, older = Model(links + more, links, share, red, blue).grow(seed)
    assert set(colours) == {0, 1}
    assert (older < newer).all()
    assert len(set(zip(newer, older, strict=True))) == len(newer)
    for node in range(links + 1, links + more):
        homophily = (blue, red)[colours[node]]
        acceptable = np.where(colours[:node] == colours[node], homophily > 0, homophily < 1)
        assert acceptable[older[newer == node]].all()
        assert (newer == node).sum() == min(links, acceptable.sum())


def test_the_seed_decides_the_graph():
    first, again, other = (Model(200, 3, 0.3, 0.8, 0.5).grow(seed) for seed in (1, 1, 2))
    assert first.edges().equals(again.edges()) and first.nodes().equals(again.nodes())
    assert not first.edges().equals(other.edges())


@pytest.mark.parametrize(
    ("kind", "given", "cause"),
    [
        (GenerateSettings, {"sizes": [0.1, 0.2]}, "--sizes has 2 values: give one"),
        (GenerateSettings, {"homophily": [0.1, 0.2, 0.3]}, "--homophily has 3 values"),
        (GenerateSettings, {"sizes": 1}, "above 0 and below 1"),
        (GenerateSettings, {"homophily": 1.5}, "at least 0 and at most 1"),
        (GenerateSettings, {"homophily": "nan"}, "--homophily is 'nan': give a number"),
        (GenerateSettings, {"node_count": 5}, "above --edges-per-node"),
        (GenerateSettings, {"edges_per_node": 0}, "--edges-per-node is '0'"),
        (GenerateSettings, {"node_count": 10**9}, "the limit is 25,000,000"),
        (StudySettings, {"node_count": 2 * 10**6}, "the limit is 5,000,000"),
        (StudySettings, {"sizes": []}, "--sizes has 0 values"),
        (StudySettings, {"repeats": 0}, "--repeats is '0'"),
        (StudySettings, {"repeats": 1000}, "90,000 graphs"),
    ],
)
def test_bad_parameters_are_refused_with_the_cause(kind, given, cause):
    with pytest.raises(InputError, match=cause):
        parse(kind, given)
