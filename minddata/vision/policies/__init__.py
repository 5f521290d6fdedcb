"""Ops that choose other ops for each row."""

from minddata.vision.policies.automatic import AutoAugment, RandAugment, TrivialAugmentWide
from minddata.vision.policies.custom import RandomSelectSubpolicy, UniformAugment
from minddata.vision.policies.tables import AutoAugmentPolicy

__all__ = [
    "AutoAugment",
    "AutoAugmentPolicy",
    "RandAugment",
    "RandomSelectSubpolicy",
    "TrivialAugmentWide",
    "UniformAugment",
]
