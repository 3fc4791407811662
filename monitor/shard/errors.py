"""The failures that are no fault of a request."""


class UnavailableError(Exception):
    """Nothing was changed, and the same request may succeed later."""


class UnconfirmedError(Exception):
    """The request may have taken effect. Only samples with an offset or timestamps are safe to repeat."""
