"""The answers of a Prometheus server's HTTP API."""

from typing import Any

import msgspec
import numpy as np

from monitor.jit.arrays import Floats


class _Answer(msgspec.Struct):
    status: str
    data: msgspec.Raw = msgspec.Raw(b"{}")
    error: str = ""
    warnings: list[str] | None = None
    partial: bool = msgspec.field(default=False, name="isPartial")  # as VictoriaMetrics tells it


class Found(msgspec.Struct):
    """A series."""

    metric: dict[str, str]  # its labels
    values: msgspec.Raw = msgspec.Raw()  # `[[time,"value"],...]`, too many for an object each

    def samples(self) -> Floats:
        """Rows of Unix seconds and a value, oldest first."""
        return np.fromstring(bytes(self.values).translate(None, b'[]"'), sep=",").reshape(-1, 2)


class Matrix(msgspec.Struct):
    result: list[Found]


def read_answer(content: bytes, status: int, asked: str, kind: Any = Any) -> Any:
    """An answer's data. A refusal or a partial answer raises ValueError with the server's reason."""
    try:
        answer = msgspec.json.decode(content, type=_Answer)
        if answer.status != "success":
            raise ValueError(f"Prometheus refused {asked!r}: {answer.error}")
        # PromQL's remarks on an expression are warnings too, but leave the answer whole.
        causes = [warning for warning in answer.warnings or () if not warning.startswith("PromQL ")]
        if causes or answer.partial:
            cause = "; ".join(causes) or "some of its stores did not reply"
            raise ValueError(f"Prometheus gave only a partial answer to {asked!r}: {cause}")
        return msgspec.json.decode(answer.data, type=kind)
    except msgspec.DecodeError:
        raise ValueError(f"the server answered {asked!r} with {status}, and not as Prometheus does") from None
