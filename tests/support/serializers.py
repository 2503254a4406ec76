"""Confluent's own serializers, as the independent writer and reader of the corpus.

serializers.py write BOOTSTRAP REGISTRY TOPIC    produces each case under its name, and prints them as JSON
serializers.py read BOOTSTRAP REGISTRY TOPIC     prints, for each record, whether it holds the value of its case
"""

import json
import sys
import tempfile
from dataclasses import replace
from functools import cache
from pathlib import Path

import grpc_tools.protoc
from confluent_kafka import Consumer, KafkaError, Producer, TopicPartition
from confluent_kafka.schema_registry import (
    Schema,
    SchemaReference,
    SchemaRegistryClient,
    header_schema_id_serializer,
)
from confluent_kafka.schema_registry.avro import AvroDeserializer, AvroSerializer
from confluent_kafka.schema_registry.confluent.type import decimal_pb2
from confluent_kafka.schema_registry.json_schema import JSONDeserializer, JSONSerializer
from confluent_kafka.schema_registry.protobuf import (
    ProtobufDeserializer,
    ProtobufSerializer,
)
from confluent_kafka.serialization import MessageField, SerializationContext
from corpus import CASES, PROTOBUF
from google.protobuf import (
    any_pb2,
    descriptor_pb2,
    descriptor_pool,
    json_format,
    message_factory,
    timestamp_pb2,
)
from google.type import date_pb2, money_pb2

verb, bootstrap, url, topic = sys.argv[1:]
registry = SchemaRegistryClient({"url": url})

# Python registers a descriptor, and Java the text.
TEXTS = [
    replace(it, name=f"{it.name}-text", registered=it.schema)
    for it in PROTOBUF
    if not (it.registered or it.in_header)
]
ALL = {case.name: case for case in CASES + TEXTS if case.topic == topic}


@cache
def compiled(package, text):
    """By protoc, against the libraries' own copies of what it imports."""
    known = descriptor_pb2.FileDescriptorSet()
    for module in [any_pb2, timestamp_pb2, date_pb2, money_pb2, decimal_pb2]:
        module.DESCRIPTOR.CopyToProto(known.file.add())
    with tempfile.TemporaryDirectory() as folder:
        source, imports, result = (
            Path(folder, name) for name in [f"{package}.proto", "in.desc", "out.desc"]
        )
        source.write_text(text)
        imports.write_bytes(known.SerializeToString())
        options = [
            f"-I{folder}",
            f"--descriptor_set_in={imports}",
            f"--descriptor_set_out={result}",
        ]
        assert grpc_tools.protoc.main(["protoc", *options, source.name]) == 0
        [file] = descriptor_pb2.FileDescriptorSet.FromString(result.read_bytes()).file
    return descriptor_pool.Default().AddSerializedFile(file.SerializeToString())


def message_class(case):
    file = compiled(case.message.split(".")[0], case.schema)
    return message_factory.GetMessageClass(
        file.pool.FindMessageTypeByName(case.message)
    )


def subject_of(case):
    # A record's context is known by the subject that is called after its topic.
    return f"{case.context}{topic}-value" if case.context else case.name


def with_references(text, kind, references):
    def registered(name, text, own):
        registry.register_schema(name, with_references(text, kind, own))
        return SchemaReference(name, name, 1)

    return Schema(text, kind, [registered(*it) for it in references])


def serialize(case, headers):
    subject = f"twin.{case.name}" if case.registered else subject_of(case)
    conf = {"subject.name.strategy": lambda *_: subject}
    if case.in_header:
        # This registry tells a GUID only when it is asked for the version.
        serialize(replace(case, in_header=False), [])
        registry.clear_caches()
        conf |= {"auto.register.schemas": False, "use.latest.version": True}
        conf["schema.id.serializer"] = header_schema_id_serializer
    context = SerializationContext(topic, MessageField.VALUE, headers)
    if case.kind == "PROTOBUF":
        kind = message_class(case)
        return ProtobufSerializer(kind, registry, conf)(
            json_format.ParseDict(case.value, kind()), context
        )
    schema = with_references(case.schema, case.kind, case.references)
    if case.kind == "AVRO":
        return AvroSerializer(registry, schema, conf=conf)(case.value, context)
    return JSONSerializer(schema, registry, conf=conf)(case.value, context)


def with_id(schema_id, data):
    return b"\0" + schema_id.to_bytes(4, "big") + data[5:]


def write():
    producer = Producer({"bootstrap.servers": bootstrap})
    for case in ALL.values():
        headers = []
        data = serialize(case, headers)
        if case.registered:
            data = with_id(
                registry.register_schema(case.name, Schema(case.registered, case.kind)),
                data,
            )
        if case.is_deleted:
            registry.delete_version(case.name, 1)
        producer.produce(topic, key=case.name, value=data, headers=headers)
    assert producer.flush(30) == 0
    keys = ["name", "shown", "message", "in_header", "is_deleted"]
    print(
        json.dumps(
            [
                {"subject": subject_of(it), **{key: getattr(it, key) for key in keys}}
                for it in ALL.values()
            ]
        )
    )


def holds_value(case, data, headers):
    if case.registered:
        assert (
            int.from_bytes(data[1:5], "big")
            == registry.get_latest_version(case.name).schema_id
        )
        data = with_id(registry.get_latest_version(f"twin.{case.name}").schema_id, data)
    conf = {
        "subject.name.strategy": lambda *_: f"twin.{case.name}"
        if case.registered
        else subject_of(case)
    }
    context = SerializationContext(topic, MessageField.VALUE, headers)
    if case.kind == "PROTOBUF":
        kind = message_class(case)
        return ProtobufDeserializer(kind, conf, registry)(
            data, context
        ) == json_format.ParseDict(case.value, kind())
    if case.kind == "AVRO":
        found = AvroDeserializer(registry, conf=conf)(data, context)
        # NaN equals nothing.
        return found == case.value or repr(found) == repr(case.value)
    return (
        JSONDeserializer(None, schema_registry_client=registry, conf=conf)(
            data, context
        )
        == case.value
    )


def read():
    consumer = Consumer(
        {
            "bootstrap.servers": bootstrap,
            "group.id": "unused",
            "enable.partition.eof": True,
            "enable.auto.commit": False,
        }
    )
    consumer.assign([TopicPartition(topic, 0, 0)])
    found = []
    while not (record := consumer.poll(30)).error():
        name = record.key().decode()
        found.append([name, holds_value(ALL[name], record.value(), record.headers())])
    assert record.error().code() == KafkaError._PARTITION_EOF
    print(json.dumps(found))


{"write": write, "read": read}[verb]()
