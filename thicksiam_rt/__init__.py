"""Follow cars, ships, planes and trains through satellite video."""

from thicksiam_rt.result import Result

__all__ = ["Result"]
