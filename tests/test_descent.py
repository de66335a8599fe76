"""Textbook descent, against a plain loop over the rows."""

import numpy as np
import pytest

import fitline
from tests.support import close, codes, noisy, parameters, refusal


def loop(x, y, rate, steps, momentum=0.0, l1=0.0, l2=0.0, start=0.0):
    design = np.column_stack([np.ones(len(y)), x])
    point, velocity = np.full(design.shape[1], start), 0
    penalised, points = np.arange(len(point)) > 0, [point]
    for _ in range(steps):
        gradient = design.T @ (design @ point - y) / len(y) + l2 * point * penalised
        moved = point + momentum * velocity - rate * gradient
        moved = np.sign(moved) * np.maximum(np.abs(moved) - rate * l1 * penalised, 0)
        velocity, point = moved - point, moved
        points.append(point)
    return np.array(points), design


@pytest.mark.parametrize(
    "options", [{}, {"momentum": 0.7}, {"l1": 0.5}, {"l2": 0.4, "momentum": 0.3}]
)
def test_every_step_is_the_textbooks(random, options):
    x, y = noisy(random, 40, 3)
    points, design = loop(x, y, 0.02, 25, start=2.0, **options)
    start = {"initial_coefficients": [2, 2, 2], "initial_intercept": 2}
    fit = fitline.fit(
        x, y, method="gd", learning_rate=0.02, max_iterations=25, include="path", **start, **options
    )
    errors = points @ design.T - y
    penalty = (
        options.get("l1", 0) * np.abs(points[:, 1:]) + options.get("l2", 0) / 2 * points[:, 1:] ** 2
    )
    close(fit.path.coefficients, points[:, 1:])
    close(fit.path.intercept, points[:, 0])
    close(fit.path.error_sum, errors.sum(axis=1), 8)
    close(fit.loss_history, (errors**2).mean(axis=1) / 2 + penalty.sum(axis=1))
    assert (fit.converged, fit.iterations, fit.inference) == (False, 25, None)
    assert codes(fit) == ["not_converged"]


def test_standardize_steps_on_scaled_columns(random):
    x, y = noisy(random, 40, 2)
    x = x * [1000, 0.001] + [5e4, 1]
    point = loop((x - x.mean(axis=0)) / x.std(axis=0), y, 0.3, 7)[0][-1]
    slopes = point[1:] / x.std(axis=0)
    fit = fitline.fit(x, y, method="gd", learning_rate=0.3, max_iterations=7, standardize=True)
    close(parameters(fit), [point[0] - slopes @ x.mean(axis=0), *slopes])


@pytest.mark.parametrize("momentum", [0, 0.5])
def test_divergence_however_slow(random, momentum):
    x, y = noisy(random, 40, 2)
    design = np.column_stack([np.ones(40), x])
    limit = 2 * (1 + momentum) / np.linalg.eigvalsh(design.T @ design / 40)[-1]
    options = {"method": "gd", "momentum": momentum}
    error = refusal(fitline.fit, x, y, learning_rate=limit * 1.000001, max_iterations=5, **options)
    assert isinstance(error, fitline.DivergedError)
    assert len(error.loss_history) == 6
    close(error.max_learning_rate, limit)
    assert fitline.fit(x, y, learning_rate=limit * 0.99, **options).converged
    assert np.isfinite(refusal(fitline.fit, x, y, learning_rate=1e6, **options).loss_history).all()


def test_a_flat_loss_is_not_convergence(random):
    x = 2000 + np.arange(20.0)
    fit = fitline.fit(x, 3 * x - 5000 + random.normal(size=20), method="gd", learning_rate=1e-7)
    assert fit.loss_history[-1] == pytest.approx(fit.loss_history[-2], rel=1e-9)
    assert not fit.converged


def test_mini_batches_are_seeded_and_near_the_optimum(random):
    x, y = noisy(random, 500, 2)

    def descend(**options):
        return fitline.fit(x, y, method="gd", learning_rate=0.001, max_iterations=60, **options)

    fit = descend(batch_size=1, seed=4)
    assert fit == descend(batch_size=1, seed=4) != descend(batch_size=1, seed=5)
    assert len(fit.loss_history) == 61
    assert parameters(fit) == pytest.approx(
        np.linalg.lstsq(np.column_stack([np.ones(500), x]), y)[0], abs=0.1
    )
    assert descend(batch_size=500) == descend()


def test_one_row_at_a_time_is_the_textbook_update():
    # With identical rows the shuffle cannot matter, so an epoch is four full steps.
    fit = fitline.fit(
        [2] * 4, [3] * 4, method="gd", learning_rate=0.05, batch_size=1, max_iterations=2
    )
    close(parameters(fit), loop(np.array([2.0]), np.array([3.0]), 0.05, 8)[0][-1])
