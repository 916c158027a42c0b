"""Kills a gate again and again, then checks that each record is in one topic, once and in order.

python -m benchmarks.gate_crashes [--records 1000000] [--kills 20]
"""

import argparse
import os
import time
from pathlib import Path

from benchmarks.common import machine, scratch_store
from tests.support.gating import assert_exactly_once, crash_repeatedly, payments_contract
from tests.support.kafka import running_kafka

PARTITIONS = 3
BATCH = 5000


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--records", type=int, default=1_000_000)
    parser.add_argument("--kills", type=int, default=20)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    records, kills = options.records, options.kills
    if kills < 1 or records % kills or records < 100 * kills:
        parser.error("--records must be a multiple of --kills, with at least 100 for each kill")
    if not __debug__:
        parser.error("the checks are assertions, so run it without -O")
    with scratch_store() as env, running_kafka() as kafka:
        os.environ.update(env)
        topic = kafka.new_topic("paid", PARTITIONS)
        kafka.create_topic(f"{topic}.intake", PARTITIONS)
        file = payments_contract(Path(env["HEADWATER_HOME"], "contract.yaml"), topic)
        began = time.perf_counter()
        places = crash_repeatedly(kafka, file, topic, records, PARTITIONS, kills, BATCH, options.seed)
        seconds = time.perf_counter() - began
        assert_exactly_once(kafka, topic, records, PARTITIONS)
    print(machine())
    print("Records committed at each kill:", ", ".join(map(str, places)))
    print(f"{kills} kills, {records:,} records: each is in one topic, once and in order.")
    print(f"{seconds / kills:.1f} s a round, with feeding the intake and restarting.")


if __name__ == "__main__":
    main()
