"""Schemas that real producers use, each with a value and with how kwire has to show it."""

import json
from dataclasses import dataclass, field
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from uuid import UUID


@dataclass
class Case:
    name: str
    kind: str
    schema: str
    value: object
    shown: str
    # Each is a name, a schema, and the references of that.
    references: list = field(default_factory=list)
    # What is registered, where Java's serializer takes a text that Python's does not.
    registered: str | None = None
    message: str = ""
    topic: str = "corpus"
    context: str = ""
    in_header: bool = False
    is_deleted: bool = False


def record(name, namespace="shop", /, **fields):
    whole = [
        {"name": key, **(it if "default" in it else {"type": it})}
        for key, it in fields.items()
    ]
    return json.dumps(
        {"type": "record", "name": name, "namespace": namespace, "fields": whole}
    )


def logical(base, meaning, **more):
    return {"type": base, "logicalType": meaning, **more}


def debezium(base, name):
    return {
        "type": base,
        "connect.version": 1,
        "connect.name": f"io.debezium.time.{name}",
    }


def chain(outer, inner):
    """References two deep."""
    deepest = (f"shop.{inner}", record(inner, n="int"), [])
    references = [(f"shop.{outer}", record(outer, to=f"shop.{inner}"), [deepest])]
    schema = record("Top", to=f"shop.{outer}")
    return Case(
        f"{outer}-then-{inner}",
        "AVRO",
        schema,
        {"to": {"to": {"n": 1}}},
        '{"to":{"to":{"n":1}}}',
        references,
    )


def plain(name, **more):
    return Case(
        name,
        "AVRO",
        record("Plain", **{name: "string"}),
        {name: "seven"},
        f'{{"{name}":"seven"}}',
        **more,
    )


NOON = datetime(2026, 1, 31, 12, 0, 0, 250000, UTC)
ID = "f81d4fae-7dec-11d0-a765-00a0c91e6bf6"
ROW = record(
    "Value",
    "db-1.public.users",
    born=debezium("int", "Date"),
    seen=debezium("long", "MicroTimestamp"),
    note={"type": ["null", "string"], "default": None},
)

AVRO = [
    Case(
        "decimals",
        "AVRO",
        record(
            "Price",
            net=logical("bytes", "decimal", precision=30, scale=2),
            owed=logical(
                "fixed", "decimal", name="Owed", size=8, precision=18, scale=4
            ),
            hash={"type": "fixed", "name": "Hash", "size": 2},
        ),
        {
            "net": Decimal("12345678901234567890.34"),
            "owed": Decimal("-0.0100"),
            "hash": b"\x00\xff",
        },
        '{"net":12345678901234567890.34,"owed":-0.0100,"hash":[0,255]}',
    ),
    Case(
        "times",
        "AVRO",
        record(
            "Times",
            at=logical("long", "timestamp-millis"),
            exactly=logical("long", "timestamp-micros"),
            day=logical("int", "date"),
            clock=logical("int", "time-millis"),
            id=logical("string", "uuid"),
            term=logical("fixed", "duration", name="Term", size=12),
        ),
        {
            "at": NOON,
            "exactly": NOON,
            "day": date(1969, 12, 31),
            "clock": time(23, 59, 1),
            "id": UUID(ID),
            "term": timedelta(days=2, seconds=3.5),
        },
        '{"at":"2026-01-31T12:00:00.250Z","exactly":"2026-01-31T12:00:00.250000Z","day":"1969-12-31",'
        f'"clock":"23:59:01.000","id":"{ID}","term":"P0M2DT3.500S"}}',
    ),
    Case(
        "debezium-avro",
        "AVRO",
        record(
            "Envelope",
            "db-1.public.users",
            before=["null", json.loads(ROW)],
            after=["null", "Value"],
            op="string",
        ),
        {
            "before": None,
            "after": {"born": 1, "seen": 1769860800000001, "note": "é"},
            "op": "c",
        },
        '{"before":null,"after":{"born":"1970-01-02","seen":"2026-01-31T12:00:00.000001","note":"é"},"op":"c"}',
    ),
    Case(
        "unfit-default",
        "AVRO",
        record("Lax", n="int"),
        {"n": 3},
        '{"n":3}',
        registered=record("Lax", n={"type": "int", "default": None}),
    ),
    Case(
        "not-numbers",
        "AVRO",
        record("Odd", a="double", b="float"),
        {"a": float("nan"), "b": float("-inf")},
        '{"a":"NaN","b":"-Infinity"}',
    ),
    Case("bare-bytes", "AVRO", '{"type": "bytes"}', b"\x01\x02\x03", "[1,2,3]"),
    chain("A", "Z"),
    chain("Y", "B"),
    plain("header", in_header=True),
    plain("context", topic="corpus.eu", context=":.eu:"),
    plain("deleted", is_deleted=True),
]

PROTO3 = 'syntax = "proto3";'
META = (
    '[(confluent.field_meta) = { params: [{ key: "connect.type", value: "int16" }] }]'
)

PROTOBUF = [
    Case(
        "built-in",
        "PROTOBUF",
        f"""{PROTO3} package built; import "google/type/money.proto"; import "google/type/date.proto";
        import "google/protobuf/timestamp.proto"; import "confluent/type/decimal.proto";
        message Bill {{
          google.type.Money due = 1; google.type.Date day = 2; google.protobuf.Timestamp at = 3;
          confluent.type.Decimal rate = 4;
        }}""",
        {
            "due": {"currency_code": "EUR", "units": 5},
            "day": {"year": 2026, "month": 1, "day": 31},
            "at": "2026-01-31T12:00:00Z",
            "rate": {"value": "BNI=", "precision": 4, "scale": 2},
        },
        '{"due":{"currency_code":"EUR","units":5,"nanos":0},"day":"2026-01-31","at":"2026-01-31T12:00:00Z","rate":12.34}',
        message="built.Bill",
    ),
    Case(
        "any",
        "PROTOBUF",
        f"""{PROTO3} package any; import "google/protobuf/any.proto";
        message Event {{ google.protobuf.Any body = 1; }} message Item {{ string sku = 1; }}""",
        {"body": {"@type": "type.googleapis.com/any.Item", "sku": "s"}},
        '{"body":{"@type":"type.googleapis.com/any.Item","sku":"s"}}',
        message="any.Event",
    ),
    Case(
        "editions",
        "PROTOBUF",
        """edition = "2023"; package editions;
        message Point { int32 x = 1; repeated int32 ys = 2 [features.repeated_field_encoding = EXPANDED]; }""",
        {"x": 0, "ys": [1, 2]},
        '{"x":0,"ys":[1,2]}',
        message="editions.Point",
    ),
    Case(
        "after-a-map",
        "PROTOBUF",
        f"{PROTO3} package maps; message Outer {{ map<string, string> tags = 1; message Inner {{ int32 id = 1; }} }}",
        {"id": 4},
        '{"id":4}',
        message="maps.Outer.Inner",
    ),
    Case(
        "debezium-protobuf",
        "PROTOBUF",
        f"{PROTO3} package db; message Envelope {{ int32 size = 1; }}",
        {"size": 9},
        '{"size":9}',
        message="db.Envelope",
        registered=f"{PROTO3} package db; message Envelope {{ int32 size = 1 {META}; }}",
    ),
    Case(
        "protobuf-header",
        "PROTOBUF",
        f"{PROTO3} package head; message First {{}} message Second {{ sfixed64 id = 1; }}",
        {"id": 5},
        '{"id":5}',
        message="head.Second",
        in_header=True,
    ),
]

JSON = Case(
    "json",
    "JSON",
    json.dumps(
        {
            "title": "User",
            "type": "object",
            "properties": {"age": {"$ref": "age.json"}},
            "required": ["age"],
        }
    ),
    {"age": 3},
    '{"age":3}',
    [("age.json", json.dumps({"type": "integer", "minimum": 0}), [])],
)

CASES = [*AVRO, *PROTOBUF, JSON]
