"""Follow cars, ships, planes and trains through satellite video."""

from thicksiam_rt.model_folder import ModelError
from thicksiam_rt.multi_tracker import MultiTracker
from thicksiam_rt.result import Result
from thicksiam_rt.settings import Settings
from thicksiam_rt.tracker import Tracker

__all__ = ["ModelError", "MultiTracker", "Result", "Settings", "Tracker"]
