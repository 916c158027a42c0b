"""S3, where a replaced or deleted object stays as an older version."""

import shutil
import tempfile
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any
from urllib.parse import quote, urlencode, urlsplit

import pyarrow as pa
from pyarrow import fs

from headwater.config.privacy import LakeConnection
from headwater.model.errors import Unavailable, missing_extra
from headwater.privacy.erasers.lake.folder import Folder, Stored, Writer, changed_meanwhile

PART_BYTES = 64 * 2**20
"""S3 takes at most 5 GB in one request, and at least 5 MiB in a part."""
_MAX_PARTS = 10_000
_CHECKED = {"ChecksumAlgorithm": "CRC32"}
_KEPT = (
    *("ContentType", "ContentEncoding", "ContentDisposition", "ContentLanguage", "CacheControl", "Metadata"),
    *("ServerSideEncryption", "SSEKMSKeyId", "BucketKeyEnabled", "StorageClass"),
)


class S3Folder(Folder):
    def __init__(self, settings: LakeConnection) -> None:
        try:
            import boto3
            from botocore.config import Config
        except ImportError:
            raise missing_extra("Erasing in S3", "s3") from None
        _, self.bucket, prefix = urlsplit(settings.root)[:3]
        self.prefix = prefix.strip("/")
        key, secret = (one and one.reveal() for one in (settings.access_key, settings.secret_key))
        endpoint, region = settings.endpoint, settings.region or "us-east-1"
        system = fs.S3FileSystem(access_key=key, secret_key=secret, endpoint_override=endpoint, region=region)
        super().__init__(system, f"{self.bucket}/{self.prefix}", settings.root)
        self.hidden = ("Replicas that are not configured, and the store's own backups.",)
        self.client = boto3.session.Session(key, secret, region_name=region).client(
            "s3",
            endpoint_url=endpoint,
            config=Config(connect_timeout=5, retries={"mode": "standard", "max_attempts": 3}),
        )
        options = {"AWS_ACCESS_KEY_ID": key, "AWS_SECRET_ACCESS_KEY": secret, "AWS_ENDPOINT_URL": endpoint}
        self.delta_options = {name: value for name, value in options.items() if value}
        self.delta_options |= {"AWS_REGION": region, "conditional_put": "etag"}
        self.delta_options["AWS_ALLOW_HTTP"] = str(str(endpoint).startswith("http:")).lower()

    def listing(self, path: str) -> list[Stored]:
        start, found = self._key(path), []
        for page in self._asked(
            lambda: list(
                self.client.get_paginator("list_object_versions").paginate(Bucket=self.bucket, Prefix=start)
            )
        ):
            for kind in ("Versions", "DeleteMarkers"):
                for entry in page.get(kind, ()):
                    key = entry["Key"]
                    if (not start or key == start or key.startswith(f"{start}/")) and not key.endswith("/"):
                        found.append(self._entry(entry, is_marker=kind == "DeleteMarkers"))
        # Markers last: removing one first would bring the version under it back to life.
        return sorted(found, key=lambda file: (file.is_marker, file.path))

    def _entry(self, entry: dict[str, Any], *, is_marker: bool) -> Stored:
        return Stored(
            entry["Key"].removeprefix(self.prefix).lstrip("/"),
            entry.get("Size", 0),
            int(entry["LastModified"].timestamp() * 1_000_000),
            entry.get("ETag", ""),
            entry["VersionId"] if is_marker or not entry["IsLatest"] else None,
            is_marker,
        )

    def open(self, file: Stored) -> Any:
        if file.version is None:
            return super().open(file)
        # Arrow cannot ask for a version, and one may be larger than memory.
        copy, body = tempfile.TemporaryFile(), self._ask("get_object", **self._object(file))["Body"]  # noqa: SIM115
        shutil.copyfileobj(body, copy)
        copy.seek(0)
        return pa.PythonFile(copy, "r")

    def replace(self, file: Stored, write: Writer) -> None:
        place = self._object(file)
        head = self._ask("head_object", **place)
        alike = {name: head[name] for name in _KEPT if head.get(name)}
        # Lifecycle rules and access policies go by tags. Their count is shown only to who may read them.
        if head.get("TagCount"):
            tags = self._ask("get_object_tagging", **place)["TagSet"]
            alike["Tagging"] = urlencode({tag["Key"]: tag["Value"] for tag in tags}, quote_via=quote)
        self._upload(write, place, alike, IfMatch=file.tag)

    def put(self, path: str, write: Writer) -> None:
        self._upload(write, self._object(Stored(path, 0, 0)), {})

    def _upload(
        self, write: Writer, place: dict[str, str], settings: dict[str, Any], **condition: str
    ) -> None:
        with tempfile.TemporaryDirectory() as scratch:
            write(draft := Path(scratch, "draft"))
            with draft.open("rb") as body:
                if (size := draft.stat().st_size) <= PART_BYTES:
                    self._ask("put_object", Body=body, **place, **settings, **condition)
                    return
                # The library's own upload in parts cannot be made conditional.
                place = place | {
                    "UploadId": self._ask("create_multipart_upload", **place, **settings, **_CHECKED)[
                        "UploadId"
                    ]
                }
                try:
                    pieces = enumerate(
                        iter(partial(body.read, max(PART_BYTES, size // _MAX_PARTS + 1)), b""), 1
                    )
                    parts = [self._part(place, *piece) for piece in pieces]
                    self._ask(
                        "complete_multipart_upload", MultipartUpload={"Parts": parts}, **place, **condition
                    )
                except BaseException:
                    with suppress(Exception):
                        self._ask("abort_multipart_upload", **place)
                    raise

    def _part(self, upload: dict[str, str], number: int, data: bytes) -> dict[str, Any]:
        reply = self._ask("upload_part", Body=data, PartNumber=number, **upload, **_CHECKED)
        return {"PartNumber": number} | {
            name: reply[name] for name in ("ETag", "ChecksumCRC32") if name in reply
        }

    def remove(self, file: Stored) -> None:
        self._ask("delete_object", **self._object(file))

    def _key(self, path: str) -> str:
        return f"{self.prefix}/{path}".strip("/")

    def _object(self, file: Stored) -> dict[str, str]:
        version = {"VersionId": file.version} if file.version else {}
        return {"Bucket": self.bucket, "Key": self._key(file.path), **version}

    def _ask(self, operation: str, **arguments: Any) -> Any:
        return self._asked(partial(getattr(self.client, operation), **arguments))

    def _asked(self, request: Any) -> Any:
        try:
            return request()
        except self.client.exceptions.ClientError as error:
            code = error.response.get("Error", {}).get("Code")
            if code in ("PreconditionFailed", "ConditionalRequestConflict", "NoSuchKey", "404"):
                raise changed_meanwhile() from None
            if code == "InvalidObjectState":
                raise Unavailable(f"An object in {self.address} is archived. Restore it first.") from None
            raise Unavailable(
                f"{self.address} answered {code} to {error.operation_name}. "
                "Check the bucket, its object lock, and the account's rights over versions."
            ) from None
