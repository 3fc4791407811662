"""The checks that every built-in detector passes, for anyone's own."""

import itertools
from collections.abc import Sequence
from typing import Any

from monitor.detectors.checks import contract, robustness
from monitor.detectors.checks.trial import Trial


def check_detector(
    detector: Any, *, channels: Sequence[int] = (1, 3), robust: bool = False, **options: Any
) -> None:
    """Check that a detector keeps the contract that the commands and the service rely on.

    Its scores must be causal, repeatable, and the same however the samples are cut into chunks or restored
    from a snapshot. A spike must score high, and missing values must do no lasting harm.

    Args:
        detector: A class, an instance (which is copied) or a name, as for `monitor.detector`.
        channels: The numbers of channels to try, each with timestamps and without.
        robust: Also check what makes a good default: that it alerts at a threshold of 1 whatever the unit,
            copes with constants, and is not blinded by outliers or error codes.
        options: The detector's own.

    Raises:
        AssertionError: With a line for each check that failed.

    >>> check_detector("spc", channels=[1])
    """
    failures: dict[str, str] = {}
    for width, timed in itertools.product(channels, (False, True)):
        trial = Trial(detector, options, width, timed)
        for check in contract.CHECKS + robustness.CHECKS * (robust and not timed):
            try:
                check(trial)
            except (AssertionError, ValueError) as error:
                failures.setdefault(check.__name__.replace("_", " "), f"({trial}): {error}")
    if failures:
        lines = "".join(f"\n- {name} {cause}" for name, cause in failures.items())
        raise AssertionError(f"{trial.new().name} fails these checks:{lines}")
