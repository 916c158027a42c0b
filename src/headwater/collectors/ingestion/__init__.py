"""`ingest`: finds what is in the given files and folders, and sends it in as OpenLineage events."""

from headwater.collectors.ingestion.reading import Ingestion
from headwater.collectors.ingestion.sending import IngestReport

__all__ = ["IngestReport", "Ingestion"]
