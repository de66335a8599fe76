"""Penalties chosen by cross-validation, against scikit-learn on the same folds."""

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import Lasso, Ridge
from sklearn.preprocessing import StandardScaler

import fitline
from fitline.estimators.cross_validated import folds_of
from tests.support import close, noisy, parameters, refusal


def peer(field, strength, rows):
    if field == "l1":
        return Lasso(strength, tol=1e-14, max_iter=100_000)
    return Ridge(strength * rows)


@pytest.mark.parametrize("field", ["l1", "l2"])
@pytest.mark.parametrize("standardize", [None, False])
def test_scores_and_the_chosen_fit_match_scikit_learn(random, field, standardize):
    x, y = noisy(random, 103, 4)
    x = np.c_[x, random.normal(size=(103, 6)) * 100]
    got = fitline.fit(x, y, folds=5, seed=3, standardize_penalty=standardize, **{field: "cv"})
    scaler, folds = StandardScaler(with_std=standardize is None), folds_of(np.arange(103), 5, 3)
    for k in (0, 10, 30):
        scores = []
        for held in (folds == fold for fold in range(5)):
            model = peer(field, got.selection.candidates[k], (~held).sum())
            model.fit(scaler.fit_transform(x[~held]), y[~held])
            scores.append(np.mean((model.predict(scaler.transform(x[held])) - y[held]) ** 2))
        expected = [np.mean(scores), np.std(scores, ddof=1) / np.sqrt(5)]
        close([got.selection.scores[k], got.selection.std_errors[k]], expected, 7)
    chosen = getattr(got.settings, field)
    assert chosen == got.selection.candidates[np.argmin(got.selection.scores)]
    scaled = scaler.fit_transform(x)
    close(got.predict(x).predictions, peer(field, chosen, 103).fit(scaled, y).predict(scaled), 7)


def test_the_choice_is_the_same_in_blocks_and_on_workers(random, tmp_path, cluster, small_blocks):
    x, y = noisy(random, 4000, 5)
    data = pd.DataFrame(x, columns=list("abcde")).assign(y=y + 9 * random.normal(size=4000))
    expected = fitline.fit(data=data, target="y", l1="cv")
    for k, start in enumerate(range(0, 4000, 1333)):
        data[start : start + 1333].to_csv(tmp_path / f"{k}.csv", index=False)
    for scheduler in (None, cluster.scheduler.address):
        got = fitline.fit_table(tmp_path, "y", l1="cv", scheduler=scheduler)
        close(got.selection.scores, expected.selection.scores, 9)
        close(parameters(got), parameters(expected), 9)


def test_every_fold_needs_a_row():
    assert refusal(fitline.fit, [1, 2, 3], [1, 2, 4], l2="cv").field == "folds"
