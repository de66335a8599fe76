"""The design of a saved model."""

import numpy as np
from msgspec.structs import replace

from fitline.design.coding import is_calendar, subject_of
from fitline.design.derivation import weights_expression
from fitline.design.design import Design
from fitline.design.formula_terms import FormulaTerms
from fitline.design.terms import terms_of
from fitline.errors import InputError, invalid_model
from fitline.language import formula
from fitline.language.syntax import Node
from fitline.schemas.model import Learned, Model


def design_of(model: Model) -> Design:
    if model.formula is not None:
        return Design(_formula_terms(model, model.formula), True)
    if model.effects:
        raise invalid_model("it has effects but no formula")
    starts = [feature.origin for feature in model.features]
    plain = tuple([replace(each, origin=0) if each.origin else each for each in model.features])
    terms = terms_of(plain, model.time_unit, "model")
    return Design(terms, True, np.array([[*starts, 0]]) if any(starts) else None)


def _formula_terms(model: Model, text: str) -> FormulaTerms:
    count = len(model.features) - (model.effects.count if model.effects else 0)
    features, absorbed = model.features[:count], tuple(f.name for f in model.features[count:])
    try:
        parsed, learned = formula.parse(text, saved=True), model.learned or {}
    except InputError as error:
        raise invalid_model(error.detail.rstrip(".")) from None
    sound = all(_is_learned(f, learned.get(str(f), Learned())) for f in parsed.factors)
    centres = [each.centre for each in learned.values()]
    if not (
        sound and np.isfinite(centres).all() and set(parsed.inputs) <= {f.name for f in features}
    ):
        raise invalid_model("its formula does not match its features")
    return FormulaTerms(parsed, features, learned, model.time_unit, absorbed)


def _is_learned(factor: Node, known: Learned) -> bool:
    if factor.kind == "call" and factor.value == "spline":
        rising = np.isfinite(known.knots).all() and (np.diff(known.knots) > 0).all()
        return bool(rising and len(known.knots) == factor.parts[1].value + 1 and not known.levels)
    return factor.kind == "name" or bool(known.levels) == (
        is_calendar(factor) or subject_of(factor) != factor
    )


def weights_of(model: Model) -> Node | None:
    if model.weights is None:
        return None
    try:
        return weights_expression(model.weights)
    except InputError as error:
        raise invalid_model(error.detail.rstrip(".")) from None
