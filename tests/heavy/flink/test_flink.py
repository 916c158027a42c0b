"""Runs isolated.py once for each broker, in a network namespace of its own."""

from pathlib import Path

import pytest

from tests.support.flink import flink_for, run_isolated
from tests.support.janusgraph import janusgraph_classpath

BROKERS = ("pulsar", "kafka")


@pytest.mark.timeout(5400)
@pytest.mark.parametrize("broker", BROKERS)
def test_the_job(broker):
    # Downloads come first, since the namespace has no network. One test offers the other broker's Flink.
    for each in BROKERS:
        flink_for(each)
    janusgraph_classpath()
    suite = Path(__file__).with_name("isolated.py")
    assert run_isolated("-m", "pytest", "-q", "--timeout=1200", suite, "-k", broker) == 0
