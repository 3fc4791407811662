"""Protobuf message classes for remote write 1.0 and 2.0, whose requests' field numbers do not clash.

Making a Python object for each label and sample would cost several times the parsing. So there are several
views of the same bytes, which leave that work to the library: a message declared as `bytes` stays undecoded,
one that is not declared can be discarded, and one declared as single is merged with its repeats.
"""

from typing import Any

from google.protobuf.descriptor_pb2 import FieldDescriptorProto, FileDescriptorProto
from google.protobuf.message_factory import GetMessages


def _classes(**messages: str) -> dict[str, Any]:
    """Classes from fields that are spelled as in a .proto file."""
    file = FileDescriptorProto(name="remote_write.proto", syntax="proto3")
    for message, fields in messages.items():
        added = file.message_type.add(name=message)
        for declaration in fields.split(";"):
            *repeated, kind, name, _, number = declaration.split()
            field = added.field.add(name=name, number=int(number))
            field.label = field.LABEL_REPEATED if repeated else field.LABEL_OPTIONAL
            if kind in messages:
                field.type, field.type_name = field.TYPE_MESSAGE, kind
            else:
                field.type = getattr(FieldDescriptorProto, f"TYPE_{kind.upper()}")
    return GetMessages([file])


_CLASSES = _classes(
    Label="string name = 1; string value = 2",
    Sample="double value = 1; int64 timestamp = 2",
    Series="repeated Label labels = 1; repeated Sample samples = 2",
    Metadata="int32 type = 1; bytes family = 2",
    Request="repeated Series v1 = 1; repeated Metadata metadata = 3",
    Type="int32 type = 1",
    Series2="repeated uint32 references = 1; repeated Sample samples = 2; Type metadata = 5",
    Request2="repeated string symbols = 4; repeated Series2 v2 = 5",
    Outline="repeated bytes v1 = 1; repeated bytes metadata = 3; repeated bytes v2 = 5",
    Labels="repeated bytes labels = 1",
    OnlyLabels="repeated Labels v1 = 1",
    Samples="repeated Sample samples = 2",
    OnlySamples="repeated Samples v1 = 1; repeated Samples v2 = 5",
    RawSamples="repeated bytes samples = 2",
    Columns="repeated double values = 1; repeated int64 timestamps = 2",
    MergedSamples="Columns samples = 2",
    Histograms="repeated bytes histograms = 4",
    Histograms2="repeated bytes histograms = 3",
    MergedHistograms="Histograms v1 = 1; Histograms2 v2 = 5",
)

# The messages themselves, with the fields that matter here.
Request, Request2, Series, Metadata = map(_CLASSES.__getitem__, ("Request", "Request2", "Series", "Metadata"))
# Views of a request.
Outline, OnlyLabels, OnlySamples = map(_CLASSES.__getitem__, ("Outline", "OnlyLabels", "OnlySamples"))
MergedHistograms = _CLASSES["MergedHistograms"]
# Views of a series.
RawSamples, MergedSamples = map(_CLASSES.__getitem__, ("RawSamples", "MergedSamples"))
