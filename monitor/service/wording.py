"""What `msgspec` says of a bad body, query or file, in words for someone who did not write the types."""

import re

TYPES = {
    "int": "a whole number",
    "float": "a number",
    "str": "text",
    "bool": "true or false",
    "array": "a list",
    "object": "an object",
    "null": "null",
}
BOUNDS = {">=": "of at least", "<=": "of at most", ">": "above", "<": "below"}


def plain(message: str) -> str:
    """Any other message stays as it is.

    >>> plain("Expected `float` > 0.0 - at `$.threshold`")
    '`threshold` must be a number above 0'
    >>> plain("Expected `int | null`, got `str` - at `$.rules[0].debounce`")
    '`rules[0].debounce` must be a whole number, not text'
    """
    what, _, place = message.partition(" - at `$.")
    place = place and f"`{place}"
    if found := re.fullmatch(r"Expected `([a-z |]+)`(?: ([<>]=?) (\S+?)(?:\.0)?|, got `(\w+)`)", what):
        kinds, bound, limit, got = found.groups()
        wanted = " or ".join(TYPES.get(kind, kind) for kind in kinds.split(" | ") if kind != "null")
        fault = f" {BOUNDS[bound]} {limit}" if bound else f", not {TYPES.get(got, got)}"
        return f"{place or 'the body'} must be {wanted}{fault}"
    if found := re.fullmatch(r"Invalid enum value (.*)", what):
        return f"{place} cannot be {found[1]}"
    what = re.sub(r"^Object contains unknown field", "there is no key", what)
    what = re.sub(r"^Object missing required field (.*)", r"\1 is missing", what)
    return f"{what}, in {place}" if place else what
