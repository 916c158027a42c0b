"""Takes one report from a driver on standard input. What it prints goes to the job's log."""

import json
import os
import sys
from contextlib import closing

from headwater.access.client import connect
from headwater.collectors.spark.events import Reporting
from headwater.config.home import Home
from headwater.lineage import intake
from headwater.lineage.bus.client import BusClient
from headwater.model.errors import HeadwaterError
from headwater.model.time import format_instant, now


def main() -> int:
    reporting = Reporting(json.load(sys.stdin), os.environ, format_instant(now()))
    events = list(reporting.events())
    try:
        to_bus = BusClient(Home.from_environment()) if os.environ.get("HEADWATER_BUS") == "1" else None
        with closing(to_bus or connect()) as client:
            refused = client.ask(intake.ingest, events).refused if events else []
    except HeadwaterError as error:
        print(f"Spark's lineage was not recorded. {error}")
        return 2
    if to_bus and (spooled := to_bus.spooled()):
        print(spooled.message, spooled.fix)
    for warning in (*reporting.warnings, *(one.reason for one in refused)):
        print(warning)
    return 0


if __name__ == "__main__":
    sys.exit(main())
