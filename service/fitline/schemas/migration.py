"""Bring a model that an earlier release saved up to today's format."""

from typing import Any

_POSIX_CENTURY = 1969


def migrated(model: Any) -> Any:
    """Anything that is not a format 1 model is returned as it is, to be checked by the caller."""
    if not (isinstance(model, dict) and model.get("format") == 1):
        return model
    features = model.get("features")
    if isinstance(features, list):
        features = [_feature(each) if isinstance(each, dict) else each for each in features]
    return model | {"format": 2, "features": features}


def _feature(feature: dict[str, Any]) -> dict[str, Any]:
    """Format 1 kept only a number's unit. It read 12% as 12, and two-digit years as POSIX does."""
    unit = feature.get("unit", "")
    if feature.get("kind") == "time":
        return feature | {"format": {"kind": "time", "first_year": _POSIX_CENTURY}}
    if feature.get("kind") == "number" and unit:
        read = {"kind": "number", "unit": unit, "percents": unit not in ("%", "‰")}
        return feature | {"format": read}
    return feature
