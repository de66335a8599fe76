"""Learn a design from the rows that a fit uses: each feature's levels, powers and origin."""

from functools import lru_cache, partial
from typing import Any

import numpy as np

from fitline.data import formats
from fitline.data.dataset import Dataset, NotStackable
from fitline.data.table import Table
from fitline.design import domains, origins
from fitline.design.coding import subject_of
from fitline.design.design import Design, Reported
from fitline.design.domains import FEW_LEVELS, MOST_LEVELS, Domain, is_binary
from fitline.design.formula_learning import implied, learn_formula
from fitline.design.formula_terms import FormulaTerms
from fitline.design.terms import Terms, terms_of
from fitline.errors import InputError
from fitline.execution import limits
from fitline.schemas.model import Feature
from fitline.schemas.options import Options

MANY_LEVELS = 60  # from here on, absorbing a category is quicker than a column for each level


def _domains(degree: int, table: Table) -> tuple[int, list[Domain]]:
    return table.length, [Domain(*domains.of(column, degree)) for column in table.features]


def learn(dataset: Dataset, options: Options, every_row: bool, may_absorb: bool) -> Design:
    """From the first rows where they are enough to go by, unless `every_row` is asked for.

    With `may_absorb`, a category of many levels is absorbed, to be reported afterwards.
    """
    table, intercept = dataset.first, options.fit_intercept
    if options.time_unit or options.date_format == formats.EPOCH.style:
        _require_times(table, options)
    formula, absorbed = (
        (table.derivation.formula, table.derivation.absorb) if table.derivation else (None, ())
    )
    if not formula:
        terms = _plain_terms(dataset, options, every_row)
        many = may_absorb and len(terms.names) >= MANY_LEVELS and len(table.offsets) == 2
        if not (absorbed or (many and any(len(f.levels) > MANY_LEVELS for f in terms.features))):
            return Design(terms, intercept, origins.of_table(table))
        formula = implied(table, terms.features, intercept)
    formula = formula._replace(intercept=formula.intercept and intercept)
    found = learn_formula(dataset, formula, options, every_row, absorbed)
    design = Design(found, formula.intercept and not absorbed)
    return _with_largest_absorbed(found, design) if may_absorb and design.intercept else design


def _with_largest_absorbed(terms: FormulaTerms, design: Design) -> Design:
    """If it is a category that is in no interaction."""
    _, factors, places = max(terms.groups, key=lambda group: len(group[2]))
    factor, *others = factors
    rest = tuple(term for term in terms.formula.terms if factor not in term)
    formula, subject = terms.formula._replace(terms=rest), subject_of(factor)
    alone = (
        not others and len(rest) == len(terms.groups) - 1 and subject.value not in formula.inputs
    )
    if not (alone and subject.kind == "name" and len(places) >= MANY_LEVELS):
        return design
    features = [each for each in terms.features if each.name != subject.value]
    reported = Reported(subject.value, terms.learned[str(factor)].levels, places.start)
    learned = {name: each for name, each in terms.learned.items() if name != str(factor)}
    return Design(
        FormulaTerms(formula, features, learned, terms.time_unit, (subject.value,)),
        False,
        None,
        reported,
    )


def _plain_terms(dataset: Dataset, options: Options, every_row: bool) -> Terms:
    table, degree = dataset.first, options.degree
    if len(table.offsets) > 2:
        _require_alike(table, degree)
    rows, found = table.length, tuple([domains.of(column, degree) for column in table.features])
    if not dataset.whole:
        # Few rows cannot show that a column holds identifiers, nor any that all are 0 or 1.
        few = rows <= 2 * MOST_LEVELS and not (rows and table.numeric and degree == 1)
        if every_row or few or options.reference or any(Domain(*each).binary for each in found):
            rows, merged = dataset.run(partial(_domains, degree), domains.merge)
            found = tuple(merged)
    if not rows:
        domains.require_rows(rows, table)
    levels = 0
    for column in table.features:
        levels += len(column.labels or ())
    # The rows matter only to whether many levels look like identifiers.
    rows = rows // (len(table.offsets) - 1) if levels > FEW_LEVELS or not dataset.whole else 0
    reference = tuple(options.reference.items())
    choices = degree, options.fit_intercept, options.time_unit or "day", reference
    learned = _kept if len(found) + levels < 50 and dataset.whole else _terms
    return learned(found, rows, *choices, limits.allowed("max_terms"))


def _terms(
    found: tuple[Any, ...],
    rows: int,
    degree: int,
    intercept: bool,
    time_unit: str,
    reference: tuple[tuple[str, str], ...],
    _: int,
) -> Terms:
    """The last argument is the limit on terms, so that it is part of the cache's key."""
    every = [Domain(*each) for each in found]
    levels = iter(domains.levels([d for d in every if d.kind == "category"], rows, dict(reference)))
    features, has_reference = [], intercept
    for domain in every:
        if domain.kind == "category":
            features.append(
                Feature(domain.name, "category", levels=next(levels), reference=has_reference)
            )
            has_reference = True
        else:
            kind: Any = domain.kind
            format = formats.worth_keeping(domain.format)
            features.append(
                Feature(domain.name, kind, 1 if domain.binary else degree, format=format)
            )
    return terms_of(tuple(features), time_unit, "x")


_kept = lru_cache(maxsize=256)(_terms)


def _require_alike(table: Table, degree: int) -> None:
    """The series of a stack share one design, so each must be one that it would learn alone."""
    starts, lengths = table.offsets[:-1], np.diff(table.offsets)
    if not lengths.all():
        raise NotStackable
    keys = []
    for column in table.features:
        if column.labels is not None:
            series = np.repeat(np.arange(len(lengths)), lengths)
            pairs = np.unique(series * len(column.labels) + column.values)
            ends = np.searchsorted(pairs, (np.arange(len(lengths)) + 1) * len(column.labels))
            codes = (pairs % len(column.labels)).tolist()
            levels = [tuple(codes[a:b]) for a, b in zip([0, *ends[:-1]], ends, strict=True)]
            keys += [levels, (lengths * (np.diff(ends, prepend=0) > FEW_LEVELS)).tolist()]
        elif degree > 1 and column.kind == "number":
            keys.append(np.logical_and.reduceat(is_binary(column.values), starts).tolist())
    if len(set(alike := list(zip(*keys, strict=True)))) > 1:
        raise NotStackable(alike)


def _require_times(table: Table, options: Options) -> None:
    if options.date_format == formats.EPOCH.style and table.numeric:
        detail = (
            "date_format is %s, but no feature holds seconds since 1970. Are they milliseconds?"
        )
        raise InputError("invalid_option", detail, "date_format")
    if not any(each.format and each.format.kind in ("time", "duration") for each in table.columns):
        detail = (
            "time_unit has no effect, since no column holds times or durations. "
            "For seconds since 1970, set date_format to %s."
        )
        raise InputError("invalid_option", detail, "time_unit")
