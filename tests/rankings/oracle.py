"""The fair rankings from their definitions, with dense matrices and a general convex solver."""

from fractions import Fraction

import cvxpy as cp
import numpy as np
from scipy.optimize import linprog


class Fair:
    def __init__(self, dense, phi=None, inside=None):
        self.dense, self.n, self.gamma = dense, dense.n, dense.gamma
        self.inside = np.ones(self.n, bool) if inside is None else inside
        self.pagerank = dense.pagerank()
        labelled = dense.labelled[self.inside].mean()
        self.classes = [
            (dense.members(name) & self.inside, share * labelled)
            for name, share in dense.targets("a", phi).items()
        ]
        if labelled < 1:
            self.classes.append((~dense.labelled & self.inside, 1 - labelled))
        self.jump = ~self.inside / self.n + self.inside.mean() * sum(
            share * members / members.sum() for members, share in self.classes
        )

    def loss(self, scores):
        return ((np.asarray(scores) - self.pagerank) ** 2).sum()

    def unfairness(self, scores):
        scores = np.asarray(scores)
        gaps = [scores @ (members - share * self.inside) for members, share in self.classes]
        return np.abs([*gaps, scores.sum() - 1]).max()

    def rows(self, method):
        """What nodes hand on directly, and their residual for each class."""
        ordinary = self.dense.transition()
        direct, residuals = ordinary * ~self.inside, np.zeros((self.n, len(self.classes)))
        for i, row in enumerate(self.dense.weights):
            row = np.array([Fraction(weight) for weight in row])  # no weight is too small for these
            owed = [Fraction(share * ordinary[i, self.inside].sum()) for _, share in self.classes]
            weights = [row[members].sum() for members, _ in self.classes]
            factors = [o / w if w else None for o, w in zip(owed, weights, strict=True)]
            least = min((f for f in factors if f is not None), default=0)
            for k, (members, _) in enumerate(self.classes):
                factor = (factors[k] or 0) if method == "lfpr-n" else least
                direct[i, members] += (factor * row[members]).astype(float)
                residuals[i, k] = owed[k] - factor * weights[k]
        return direct, residuals

    def transition(self, method, landing=None):
        if landing is None:
            landing = self.pagerank if method == "lfpr-p" else np.ones(self.n)
        direct, residuals = self.rows(method)
        return direct + residuals @ [landing * m / (landing @ m) for m, _ in self.classes]

    def walked(self, method, landing=None):
        return self.jump @ self.dense.personalized(self.transition(method, landing))

    def projection(self, floors=0, of=None):
        x = cp.Variable(self.n)
        return self._nearest(x, [x >= floors], of)

    def has_fair_jump(self):
        """One that gives the targeted set some mass."""
        reach = self.dense.personalized()
        rows = [reach @ (members - share * self.inside) for members, share in self.classes]
        best = linprog(-reach @ self.inside, [np.ones(self.n)], [1], rows, np.zeros(len(rows)))
        return -best.fun > 1e-9

    def fspr(self):
        jump = cp.Variable(self.n, nonneg=True)
        return self._nearest(jump @ self.dense.personalized(), [])

    def lfpr_o(self):
        """The unknowns are the scores, and the residual mass that lands on each node."""
        x, landed = cp.Variable(self.n), cp.Variable(self.n, nonneg=True)
        direct, residuals = self.rows("lfpr-o")
        rules = [x == self.gamma * self.jump + (1 - self.gamma) * (x @ direct + landed)]
        rules += [landed @ m == x @ r for (m, _), r in zip(self.classes, residuals.T, strict=True)]
        return self._nearest(x, rules)

    def _nearest(self, x, rules, to=None):
        """None if there is no fair x."""
        fair = [x @ (members - share * self.inside) == 0 for members, share in self.classes[1:]]
        problem = cp.Problem(
            cp.Minimize(cp.sum_squares(self.n * (x - (self.pagerank if to is None else to)))),
            [*rules, *fair, cp.sum(x) == 1],
        )
        problem.solve(cp.CLARABEL, tol_gap_abs=1e-11, tol_gap_rel=1e-11, tol_feas=1e-10)
        return x.value
