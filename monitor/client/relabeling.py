"""What Prometheus does to a series' labels on the way out: external labels, then `write_relabel_configs`."""

import functools
import hashlib
import re
from typing import Any
from urllib.parse import urlsplit

import msgspec
import re2
import yaml

ENTRY_NAME = "sigmawatch"
_REFERENCE = re.compile(r"\$(?:(\$)|(\w+)|\{(\w+)\})", re.ASCII)


class Relabel(msgspec.Struct):
    """One step. The server prints a default `separator` or `replacement`, and may omit an empty one."""

    action: str = "replace"
    source_labels: list[str] = []
    separator: str = ""
    regex: str = "(.*)"
    target_label: str = ""
    replacement: str = ""
    modulus: int = 1

    def _match(self, text: str) -> re.Match[str] | None:
        return _compiled(self.regex).fullmatch(text)

    def apply(self, labels: dict[str, str]) -> dict[str, str] | None:
        """The new labels, or None if the series is dropped."""
        source = self.separator.join(labels.get(name, "") for name in self.source_labels)
        match self.action:
            case "keep" | "drop":
                return labels if bool(self._match(source)) == (self.action == "keep") else None
            case "keepequal" | "dropequal":
                equal = source == labels.get(self.target_label, "")
                return labels if equal == (self.action == "keepequal") else None
            case "labelkeep" | "labeldrop":
                keep = self.action == "labelkeep"
                return {name: value for name, value in labels.items() if bool(self._match(name)) == keep}
            case "labelmap":
                matches = ((self._match(name), labels[name]) for name in sorted(labels))
                return labels | {_expand(self.replacement, found): value for found, value in matches if found}
            case "replace":
                found = self._match(source)
                if found is None:
                    return labels
                return labels | {_expand(self.target_label, found): _expand(self.replacement, found)}
            case "lowercase" | "uppercase":
                return labels | {
                    self.target_label: source.lower() if self.action == "lowercase" else source.upper()
                }
            case "hashmod":
                digest = hashlib.md5(source.encode(), usedforsecurity=False).digest()
                return labels | {self.target_label: str(int.from_bytes(digest[8:]) % self.modulus)}
        raise ValueError(
            f"write_relabel_configs has the action {self.action!r}, which backfill does not know"
        )


@functools.cache
def _compiled(regex: str) -> Any:
    options = re2.Options()
    options.dot_nl, options.log_errors = True, False
    try:
        return re2.compile(regex, options)
    except re2.error as error:
        raise ValueError(f"backfill cannot follow the regex {regex!r}: {error}") from error


def _expand(template: str, found: re.Match[str]) -> str:
    """`$1`, `${name}` and `$$`, as Go has them: a group that does not exist is empty."""
    groups = {str(number): found[number] for number in range(found.re.groups + 1)} | found.groupdict()
    return _REFERENCE.sub(lambda ref: ref[1] or groups.get(ref[2] or ref[3]) or "", template)


class _RemoteWrite(msgspec.Struct):
    url: str
    name: str = ""
    write_relabel_configs: list[Relabel] = []


class Relabeling(msgspec.Struct):
    """Turns the labels that a query returns into those that remote write sends."""

    external: dict[str, str] = {}
    steps: list[Relabel] = []

    def apply(self, labels: dict[str, str]) -> dict[str, str] | None:
        labels = self.external | labels
        for step in self.steps:
            if (changed := step.apply(labels)) is None:
                return None
            labels = {name: value for name, value in changed.items() if value}
        return labels


def from_config(text: str, service_url: str, entry: str | None = None) -> Relabeling:
    """Follows the `remote_write` entry of that name, or else the one that is the service's, if any is.

    >>> from_config("global: {external_labels: {site: a}}", "http://localhost:8750").apply({"job": "node"})
    {'site': 'a', 'job': 'node'}
    """
    text = text.replace(" regex: null\n", ' regex: ""\n')  # as Prometheus 2 prints an empty one
    config: dict[str, Any] = yaml.load(text, yaml.BaseLoader) or {}  # every scalar stays text
    entries = msgspec.convert(config.get("remote_write", []), list[_RemoteWrite], strict=False)
    ours = [one for one in entries if one.name == (entry or ENTRY_NAME)]
    if entry and not ours:
        raise ValueError(f"Prometheus has no remote_write entry named {entry!r}")
    ours = ours or [one for one in entries if _same_service(one.url, service_url)]
    external = config.get("global", {}).get("external_labels", {})
    return Relabeling(external, ours[0].write_relabel_configs if ours else [])


def _same_service(theirs: str, ours: str) -> bool:
    """Prometheus may know the host by another name, but hardly another service by the same unusual port."""
    one, other = urlsplit(theirs), urlsplit(ours)
    return one.port == other.port and (one.hostname == other.hostname or one.port not in (None, 80, 443))
