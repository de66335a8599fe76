"""Least squares in integers and fractions: the true answer for the floats as given."""

import math
import operator
from fractions import Fraction


def _integers(column):
    ratios = [value.as_integer_ratio() for value in column]
    scale = max(denominator for _, denominator in ratios)
    return [numerator * (scale // denominator) for numerator, denominator in ratios], scale


def _inverse(matrix):
    size = len(matrix)
    rows = [[*row, *(Fraction(i == j) for j in range(size))] for i, row in enumerate(matrix)]
    for i in range(size):
        rows[i] = [value / rows[i][i] for value in rows[i]]
        for k in range(size):
            if k != i:
                rows[k] = [a - rows[k][i] * b for a, b in zip(rows[k], rows[i], strict=True)]
    return [row[size:] for row in rows]


def least_squares(columns, y, degree=1, intercept=True, weights=None, l2=0):
    """The coefficients and their classical errors, the intercept first. `l2` takes no weights."""
    terms = [([1] * len(y), 1)] * intercept
    for values, scale in (_integers(column.tolist()) for column in columns):
        terms += [([value**k for value in values], scale**k) for k in range(1, degree + 1)]
    terms.append(_integers(y.tolist()))
    weighted = terms
    if weights is not None:
        factors, _ = _integers(weights.tolist())
        weighted = [(list(map(operator.mul, values, factors)), scale) for values, scale in terms]
    gram = [[Fraction(sum(map(operator.mul, a, b)), s * t) for b, t in terms] for a, s in weighted]
    for k in range(intercept, len(gram) - 1):
        gram[k][k] += Fraction(l2) * len(y)
    inverse, moments = _inverse([row[:-1] for row in gram[:-1]]), gram[-1][:-1]
    solution = [sum(map(operator.mul, row, moments)) for row in inverse]
    variance = (gram[-1][-1] - sum(map(operator.mul, solution, moments))) / (len(y) - len(solution))
    errors = [math.sqrt(variance * inverse[k][k]) for k in range(len(solution))]
    return [float(value) for value in solution], errors
