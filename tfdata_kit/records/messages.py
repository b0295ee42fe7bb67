"""Protobuf classes for the bytes of Examples and serialized tensors, without TensorFlow.

`Record`, for reading, differs from TensorFlow's own class on purpose. Protobuf merges messages that
are joined end to end, and here a feature map is one entry with repeated keys and values. So a whole
block of records parses in one call, into two flat lists. `Example` is for writing.
"""

from google.protobuf import descriptor_pb2, descriptor_pool, message_factory
from google.protobuf.message import Message

_SCHEMA = {  # each field as its number, name and type; "*" marks a repeated field
    "Record": ["1 features Map", "2 feature_lists Map"],
    "Map": ["1 entry Entry"],
    "Entry": ["1 key *bytes", "2 value *bytes"],
    "Example": ["1 features Features"],
    "Features": ["1 feature *NamedFeature"],  # which is how protobuf stores a map
    "NamedFeature": ["1 key string", "2 value Feature"],
    "FeatureList": ["1 feature *bytes"],
    "Feature": ["1 bytes_list Bytes", "2 float_list Floats", "3 int64_list Ints"],
    "Bytes": ["1 value *bytes"],
    "Floats": ["1 value *float"],
    "Ints": ["1 value *int64"],
    "Tensor": ["1 dtype int64", "2 shape Shape", "4 content bytes"],
    "Shape": ["2 dim *Dim"],
    "Dim": ["1 size int64"],
}


def _message_classes() -> dict[str, type[Message]]:
    file = descriptor_pb2.FileDescriptorProto(name="messages.proto", syntax="proto3")
    for name, fields in _SCHEMA.items():
        message = file.message_type.add(name=name)
        for number, field_name, declared in map(str.split, fields):
            field = message.field.add(name=field_name, number=int(number))
            field.label = field.LABEL_REPEATED if "*" in declared else field.LABEL_OPTIONAL
            type_name = declared.lstrip("*")
            if type_name in _SCHEMA:
                field.type, field.type_name = field.TYPE_MESSAGE, f".{type_name}"
            else:
                field.type = getattr(field, f"TYPE_{type_name.upper()}")
    return message_factory.GetMessages([file], descriptor_pool.DescriptorPool())


MESSAGES = _message_classes()
