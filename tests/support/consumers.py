"""librdkafka's consumer, with the faults of Consumers.java: strict, slow and overshoot.

consumers.py BOOTSTRAP MENDED HABIT,TOPIC,GROUP,PROTOCOL...
"""

import sys
import time
from pathlib import Path
from threading import Thread

from confluent_kafka import Consumer, TopicPartition


def consume(habit, topic, group, protocol):
    consumer = Consumer(
        {
            "bootstrap.servers": sys.argv[1],
            "group.id": group,
            "group.protocol": protocol,
            "auto.offset.reset": "earliest",
            "enable.auto.offset.store": False,
        }
    )
    consumer.subscribe([topic])
    paused = []
    while True:
        fault = None if Path(sys.argv[2]).exists() else habit
        if paused and not fault:
            consumer.resume(paused)
            consumer.seek(paused.pop())
        record = consumer.poll(0.25)
        if record is None or record.error():
            continue
        place = TopicPartition(topic, record.partition(), record.offset())
        if fault == "strict" and not record.value().endswith(b"}"):
            paused.append(place)
            consumer.pause(paused)
            continue
        if fault == "slow":
            time.sleep(0.2)
        place.offset += 1_000_000 if fault == "overshoot" else 1
        if habit == "overshoot":
            consumer.commit(offsets=[place], asynchronous=False)
        else:
            consumer.store_offsets(offsets=[place])


threads = [Thread(target=consume, args=job.split(",")) for job in sys.argv[3:]]
for thread in threads:
    thread.start()
for thread in threads:
    thread.join()
