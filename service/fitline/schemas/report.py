"""A fit as text for people."""

from typing import Any

STARS = ((0.001, "***"), (0.01, "**"), (0.05, "*"), (0.1, "."))


def printable(text: str) -> str:
    """Users' names with their control codes escaped, so that they cannot drive a terminal."""
    return "".join(char if char.isprintable() else repr(char)[1:-1] for char in text)


def _number(value: float | None, digits: int = 6) -> str:
    return "-" if value is None else f"{value:.{digits}g}"


def _probability(value: float | None) -> str:
    return "<1e-300" if value is not None and value < 1e-300 else _number(value, 3)


def _stars(p_value: float | None) -> str:
    return next((stars for level, stars in STARS if p_value is not None and p_value < level), "")


def _table(rows: list[list[str]]) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return [
        "  ".join([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])]).rstrip()
        for row in rows
    ]


def _coefficients(fit: Any) -> list[str]:
    if fit.inference is None:
        named = list(zip(fit.terms, fit.coefficients, strict=True))
        if fit.statistics.r_squared_centered:
            named.insert(0, ("intercept", fit.intercept))
        return _table([["", "Estimate"], *([printable(n), _number(v)] for n, v in named)])
    rows = [["", "Estimate", "Std. error", "t", "p-value", "Lower", "Upper", ""]]
    for row in fit.inference:
        cells = [_number(row.estimate), _number(row.std_error), _number(row.t, 4)]
        cells += [_probability(row.p_value), _number(row.lower), _number(row.upper)]
        rows.append([printable(row.term), *cells, _stars(row.p_value).ljust(3)])
    return _table(rows)


def batch_summary(batch: Any) -> str:
    """A line per series."""
    rows = [["Series", "Rows", "R-squared"]]
    remarks = [""]
    for result in batch.results:
        if hasattr(result, "error"):
            rows.append([printable(str(result.id)), "-", "-"])
            remarks.append(f"Error: {result.error.detail}")
        else:
            rows.append(
                [
                    printable(str(result.id)),
                    f"{result.statistics.rows:,}",
                    _number(result.statistics.r_squared, 4),
                ]
            )
            remarks.append(
                " ".join([result.equation, *(f"({notice.code})" for notice in result.warnings)])
            )
    return "\n".join(
        f"{line}  {printable(remark)}".rstrip()
        for line, remark in zip(_table(rows), remarks, strict=True)
    )


def _settings(settings: Any) -> str:
    parts = [f"{settings.loss.capitalize()} loss"]
    parts += [f"{name} {value:g}" for name in ("l1", "l2") if (value := getattr(settings, name))]
    detail = f" ({settings.clusters:,} clusters)" if settings.clusters else ""
    detail += "" if settings.lags is None else f" ({settings.lags} lags)"
    parts += [f"{settings.covariance} errors{detail}", f"{100 * settings.confidence:g}% intervals"]
    parts += [f"reference {name}={level}" for name, level in (settings.reference or {}).items()]
    return printable(", ".join(parts))


def summary(fit: Any) -> str:
    stats = fit.statistics
    how = f"{fit.method} on {stats.rows:,} rows"
    if fit.method == "gradient_descent" or fit.iterations:
        how += (
            f", {'converged' if fit.converged else 'stopped'} after {fit.iterations:,} iterations"
        )
    lines = [printable(fit.equation), "", *_coefficients(fit), "", how, _settings(fit.settings)]
    quality = f"R-squared {_number(stats.r_squared)}"
    if not stats.r_squared_centered:
        quality += " (uncentred)"
    if stats.adjusted_r_squared is not None:
        quality += f", adjusted {_number(stats.adjusted_r_squared)}"
    lines.append(f"{quality}, RMSE {_number(stats.rmse)}")
    if stats.residual_std is not None:
        freedom = f"{stats.degrees_of_freedom:,} degrees of freedom"
        lines.append(f"Residual standard error {_number(stats.residual_std)} on {freedom}")
    if stats.within_r_squared is not None:
        lines.append(f"Within R-squared {_number(stats.within_r_squared)}")
    if stats.chi_squared is not None:
        chance = _probability(stats.chi_squared_p_value)
        lines.append(f"Chi-squared {_number(stats.chi_squared)}, p-value {chance}")
    if stats.scale is not None:
        lines.append(f"Robust scale {_number(stats.scale)}")
    if stats.f_statistic is not None:
        lines.append(f"F {_number(stats.f_statistic)}, p-value {_probability(stats.f_p_value)}")
    if checks := fit.diagnostics:
        lines.append(
            f"MAE {_number(checks.mae)}, Durbin-Watson {_number(checks.durbin_watson, 4)}, "
            f"Breusch-Pagan p-value {_probability(checks.breusch_pagan_p_value)}"
        )
    if fit.anova:
        rows = [
            [printable(t.term), str(t.degrees_of_freedom), _number(t.f, 4), _probability(t.p_value)]
            for t in fit.anova
        ]
        lines += ["", *_table([["Term", "Df", "F", "p-value"], *rows])]
    lines += [f"Warning ({notice.code}): {printable(notice.message)}" for notice in fit.warnings]
    return "\n".join(lines)
