"""`run`: becomes the given command, with the interceptor on its Python's path."""

import os
import shutil
import signal
import sys
from pathlib import Path
from typing import Annotated

import typer

from headwater.cli.options import BusOption
from headwater.collectors import interceptor
from headwater.collectors.git import ask_git
from headwater.model.errors import InvalidInput

_STARTUP = Path(interceptor.__file__).with_name("startup")


def run(
    command: Annotated[list[str], typer.Argument(metavar="-- COMMAND...", help="Such as: python app.py")],
    application: Annotated[
        str | None, typer.Option(metavar="NAME", help="The job's name. By default its consumer group.")
    ] = None,
    version: Annotated[str | None, typer.Option(help="By default the nearest git tag.")] = None,
    commit: Annotated[str | None, typer.Option(help="By default the commit that is checked out.")] = None,
    namespace: Annotated[
        str | None, typer.Option(help="The cluster's. By default kafka:// and the first bootstrap server.")
    ] = None,
    bus: BusOption = False,
) -> None:
    """Run a confluent-kafka or PySpark program unchanged, and report the data that it uses.

    The program takes this command's place, so signals reach it and the exit code is its own.
    """
    program = shutil.which(command[0])
    if program is None:
        raise InvalidInput(
            f"{command[0]} is not a program that can be run. Try: headwater run -- python app.py"
        )
    if (url := os.environ.get("HEADWATER_URL")) and not url.lower().startswith(("http://", "https://")):
        raise InvalidInput("HEADWATER_URL does not start with http:// or https://. Correct or unset it.")
    if bus:
        from headwater.config.home import Home
        from headwater.lineage.bus.brokers import open_broker

        # A bus that is not configured is refused now, and not in the program's log.
        open_broker(Home.from_environment().settings()).close()
    folder = next((Path(word).parent for word in command if word.endswith(".py")), Path())
    own = {
        "APPLICATION": application,
        "NAMESPACE": namespace,
        "VERSION": version or os.environ.get("HEADWATER_VERSION") or ask_git(folder, "describe", "--tags"),
        "COMMIT": commit or os.environ.get("HEADWATER_COMMIT") or ask_git(folder, "rev-parse", "HEAD"),
        "BUS": str(int(bus)),
        "RUN_PYTHON": sys.executable,
        "RUN_FOLDER": str(Path.cwd()),
    }
    environment = os.environ | {f"HEADWATER_{name}": value for name, value in own.items() if value}
    environment["PYTHONPATH"] = os.pathsep.join(filter(None, (str(_STARTUP), os.environ.get("PYTHONPATH"))))
    # Python ignores these, and the program would inherit that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    os.execve(program, command, environment)
