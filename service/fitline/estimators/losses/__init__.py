"""Losses that are minimised by reweighting, a record each."""

from fitline.estimators.losses import huber

LOSSES = {"huber": huber.LOSS}
