"""A real JanusGraph server on loopback, with BerkeleyDB and Lucene."""

import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

import yaml

from tests.support.kafka import listening, write_properties
from tests.support.maven import classpath
from tests.support.needs import free_port, program, wait_until

_ARTIFACTS = [
    "org.apache.commons:commons-lang3:3.17.0",
    *(f"org.janusgraph:janusgraph-{part}:1.1.0" for part in ("server", "berkeleyje", "lucene")),
    "org.slf4j:slf4j-simple:1.7.36",
]
_GREMLIN = "org.apache.tinkerpop.gremlin"


def janusgraph_classpath():
    return classpath("janusgraph", _ARTIFACTS)


class JanusGraph:
    def __init__(self, folder):
        self.folder, self.port, self.process = folder, free_port(), None
        self.url = f"ws://127.0.0.1:{self.port}/gremlin"
        storage = {"storage.backend": "berkeleyje", "storage.directory": folder / "data"}
        index = {"index.search.backend": "lucene", "index.search.directory": folder / "index"}
        graph = {"gremlin.graph": "org.janusgraph.core.JanusGraphFactory", "schema.default": "none"}
        (folder / "start.groovy").write_text("def globals = [:]\nglobals << [g: graph.traversal()]\n")
        plugins = {
            "org.janusgraph.graphdb.tinkerpop.plugin.JanusGraphGremlinPlugin": {},
            f"{_GREMLIN}.server.jsr223.GremlinServerGremlinPlugin": {},
            f"{_GREMLIN}.jsr223.ScriptFileGremlinPlugin": {"files": [str(folder / "start.groovy")]},
        }
        registries = {"ioRegistries": ["org.janusgraph.graphdb.tinkerpop.JanusGraphIoRegistry"]}
        server = {
            "host": "127.0.0.1",
            "port": self.port,
            "evaluationTimeout": 0,
            "maxContentLength": 65536,  # As JanusGraph ships.
            "gremlinPool": 4,
            "graphManager": "org.janusgraph.graphdb.management.JanusGraphManager",
            "graphs": {"graph": str(write_properties(folder / "graph.properties", graph | storage | index))},
            "scriptEngines": {"gremlin-groovy": {"plugins": plugins}},
            "serializers": [
                {"className": f"{_GREMLIN}.util.ser.GraphBinaryMessageSerializerV1", "config": registries}
            ],
        }
        (folder / "server.yaml").write_text(yaml.safe_dump(server))

    def start(self):
        main = ["org.janusgraph.graphdb.server.JanusGraphServer", self.folder / "server.yaml"]
        java = [program("java"), "-Xmx1g", "-XX:+UseSerialGC", "-cp", janusgraph_classpath()]
        with (self.folder / "log").open("a") as log:
            self.process = subprocess.Popen([*java, *main], cwd=self.folder, stdout=log, stderr=log)

        def is_ready():
            assert self.process.poll() is None, (self.folder / "log").read_text()[-3000:]
            try:
                return listening(self.port) and self.ask("g.inject(1)") == [1]
            except Exception:
                return False

        wait_until(is_ready, "JanusGraph", 600)

    def ask(self, script, **bindings):
        """As a user's own Gremlin."""
        from gremlin_python.driver.client import Client

        client = Client(self.url, "g", pool_size=1)
        try:
            return client.submit(script, bindings).all().result(600)
        finally:
            client.close()

    def kill(self):
        self.process.kill()
        self.process.wait()


@contextmanager
def running_janusgraph():
    with tempfile.TemporaryDirectory(prefix="headwater-janusgraph-") as folder:
        server = JanusGraph(Path(folder))
        try:
            server.start()
            yield server
        finally:
            server.kill()
