"""Settle what can be said of each solution's errors, and warn of what cannot."""

from collections import defaultdict
from typing import NamedTuple

import numpy as np

from fitline.core import collinear, dd, inference, robust
from fitline.core.inference import ADJUSTED, AIC, BIC, ERROR, FREEDOM, RESIDUAL_STD, SIGMA, F
from fitline.core.prediction import ROUGH, Predictor, classical_directions
from fitline.fitting import notices, residuals
from fitline.fitting.problem import Problem, beyond_float64
from fitline.fitting.solving import Solved
from fitline.schemas.answers import Notice
from fitline.schemas.options import Options


class Judged(NamedTuple):
    inferred: list[bool]  # whether each series has inference at all
    notices: dict[int, list[Notice]]
    sandwich: robust.Sandwich | None


def judge(problem: Problem, solved: Solved, options: Options) -> Judged:
    """Completes `solved.estimates` in place."""
    table, figures = solved.estimates
    found: dict[int, list[Notice]] = defaultdict(list)
    inferred = [not options.penalised] * len(table)
    for s, outcome in enumerate(solved.outcomes or ()):
        if not outcome.converged:
            inferred[s], figures[s, F] = False, np.nan
            found[s].append(notices.not_converged(options, outcome))
    if options.penalised:
        figures[:, [FREEDOM, ADJUSTED, RESIDUAL_STD, F, AIC, BIC]] = np.nan

    sandwich = None
    if options.covariance != "classical" and inferred[0] and figures[0, SIGMA] > 0:
        result = residuals.robust_errors(problem, solved, options.covariance)
        if isinstance(result, int):
            table[0, :, ERROR] = figures[0, F] = np.nan
            found[0].append(notices.leverage_one(options.covariance, result))
        else:
            sandwich, table[0, :, ERROR], figures[0, F] = result, result.errors, result.wald
    for s, flags in enumerate(solved.flags):
        if flags & inference.DEPENDENT:
            system = problem.system.at(s)
            unknown = collinear.undetermined(system)
            if options.learning_rate:  # it shares the intercept with any constant column
                unknown[0] |= collinear.constant_terms(system).any()
            table[s, unknown, ERROR] = np.nan
            found[s] += notices.dependent(problem, s, unknown, options)
        if flags:
            found[s] += notices.flagged(flags, options)
    notices.add_data_notices(problem, options, found)
    inference.test(solved.estimates, options.confidence, options.fit_intercept)
    return Judged(inferred, found, sandwich)


def predictor(problem: Problem, solved: Solved, judged: Judged, options: Options) -> Predictor:
    system, figures = problem.system, solved.estimates.figures
    sigma, noise = figures[:, SIGMA].copy(), figures[:, RESIDUAL_STD]
    directions, scales = classical_directions(system.residuals, system.squares, system.doubt, sigma)
    freedom = figures[:, FREEDOM]
    if not all(judged.inferred):
        freedom = np.where(judged.inferred, freedom, 0)
    if options.covariance != "classical":
        noise = noise * np.nan
        if judged.sandwich:
            root = judged.sandwich.root[None]
            directions = root if system.doubt[0] > ROUGH else root.real.astype(complex)
            scales = np.ones(directions.shape[:2])
        elif sigma[0] > 0:  # a row of leverage 1
            freedom = np.zeros(1)
    unknowns = {
        s: collinear.estimability_checks(system.at(s))
        for s, flags in enumerate(solved.flags)
        if flags & inference.DEPENDENT and not options.l2
    }
    if unknowns and not all(np.isfinite(part).all() for part in (directions, *unknowns.values())):
        raise beyond_float64()
    frame = (system.power, system.centre, system.exponent)
    solution = solved.solution
    if problem.origins[:, -1].any():  # y's origin joins the constant
        shift = np.zeros_like(solution)
        shift[:, 0] = problem.design.shifts(problem.origins)[:, -1]
        solution = dd.total([solution, shift * np.ldexp(1.0, -system.exponent[:, -1:])])
    return Predictor(*frame, solution, directions, scales, noise, freedom, unknowns)
