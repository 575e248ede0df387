"""How data becomes trained, measured weights."""

from aezoo.training.feature_extractor import FeatureExtractor
from aezoo.training.refresh_targets import RefreshTargets

__all__ = ["FeatureExtractor", "RefreshTargets"]
