"""librdkafka's clients, with the habits of Habits.java.

habits.py BOOTSTRAP SASL_BOOTSTRAP COMMAND...    The command moves the topic rdkafka-moving.
"""

import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

from confluent_kafka import Consumer, Producer

VALUE = '{"note": "the same words, again and again"}' * 5


def settings(name, more):
    return {
        "bootstrap.servers": sys.argv[1],
        "client.id": f"rdkafka-{name}",
        **(more or {}),
    }


def producer(name, more=None):
    return Producer(
        {"compression.type": "lz4", "linger.ms": 50, **settings(name, more)}
    )


def consumer(name, group, more=None):
    made = Consumer(
        {
            "group.id": f"rdkafka-{group}",
            "auto.offset.reset": "earliest",
            **settings(name, more),
        }
    )
    made.subscribe(["stock"])
    return closing(made)


def send(client, count=1, topic="sink"):
    for _ in range(count):
        client.produce(topic, VALUE)
    client.flush(30)


def records(client, count):
    while count:
        record = client.poll(0.1)
        if record is not None and not record.error():
            count -= 1
            yield record


def read_soundly():
    for protocol in ["classic", "consumer"]:
        with consumer(
            "sound", f"sound-{protocol}", {"group.protocol": protocol}
        ) as client:
            list(records(client, 200))
            client.poll(1)


def write_one_by_one():
    client = producer("tiny", {"linger.ms": 0})
    for _ in range(100):
        send(client)


def write_across_a_move():
    client = producer("retries", {"enable.idempotence": True})
    send(client, topic="rdkafka-moving")
    subprocess.run(sys.argv[3:], check=True)
    send(client, topic="rdkafka-moving")


def commit_each():
    with consumer("commits", "commits", {"enable.auto.commit": False}) as client:
        for record in records(client, 200):
            client.commit(record, asynchronous=False)


def ask_and_ask():
    client = producer(
        "metadata",
        {"topic.metadata.refresh.interval.ms": 20, "metadata.max.age.ms": 60000},
    )
    send(client)
    time.sleep(4)


def connect_for_each():
    for _ in range(40):
        send(producer("connections", {"linger.ms": 0}))


def be_joined(protocol):
    same = (f"joined-{protocol}", {"group.protocol": protocol})
    with consumer("first", *same) as first:
        list(records(first, 200))
        with consumer("second", *same) as second:
            while not second.assignment():
                first.poll(0.1)
                second.poll(0.1)


def stray():
    login = {
        "security.protocol": "SASL_PLAINTEXT",
        "sasl.mechanism": "PLAIN",
        "sasl.username": "admin",
    }
    more = {
        "sasl.password": "admin-secret",
        "bootstrap.servers": sys.argv[2],
        "message.timeout.ms": 9000,
    }
    send(producer("stray", login | more))


HABITS = [
    write_across_a_move,
    lambda: send(producer("sound"), 2000),
    read_soundly,
    lambda: send(producer("acks-zero", {"acks": 0}), 10),
    lambda: send(producer("acks-one", {"acks": 1}), 10),
    lambda: send(producer("uncompressed", {"compression.type": "none"}), 2000),
    lambda: send(producer("throttled", {"compression.type": "none"}), 70),
    write_one_by_one,
    commit_each,
    ask_and_ask,
    connect_for_each,
    lambda: be_joined("classic"),
    lambda: be_joined("consumer"),
    stray,
]

with ThreadPoolExecutor(4) as pool:
    list(pool.map(lambda habit: habit(), HABITS))
