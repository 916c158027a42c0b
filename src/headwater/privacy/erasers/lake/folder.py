"""A tree of files. Paths are relative to its root, with forward slashes."""

import os
import shutil
import tempfile
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple

import pyarrow as pa
from pyarrow import fs

from headwater.model.errors import Unavailable

DRAFT = ".headwater-draft"
"""Ends the name of a rewrite in progress."""
Writer = Callable[[Path], None]


class Stored(NamedTuple):
    path: str
    size: int
    modified: int
    tag: str = ""
    """Changes whenever the content does."""
    version: str | None = None
    """Set for a version that a newer one has replaced."""
    is_marker: bool = False
    """A delete marker has a name and no content."""
    is_link: bool = False

    @property
    def name(self) -> str:
        return self.path.rpartition("/")[2]


def changed_meanwhile() -> Unavailable:
    return Unavailable("A file was written to while it was being rewritten, and is left as it was.")


class Folder:
    """Any file system that Arrow can open."""

    def __init__(self, system: Any, root: str, address: str) -> None:
        self.system, self.root, self.address = system, root.rstrip("/"), address.rstrip("/")
        self.delta_options: dict[str, str] = {}
        self.hidden: tuple[str, ...] = ("Older versions of its objects, and the store's own copies.",)

    def full(self, path: str) -> str:
        return f"{self.root}/{path}".rstrip("/")

    def contains(self, path: str) -> bool:
        return ".." not in path.split("/")

    def listing(self, path: str) -> list[Stored]:
        """The file at the path, or all under it."""
        own = self.system.get_file_info(self.full(path))
        found = [own] if own.is_file else []
        if own.type == fs.FileType.Directory:
            found = self.system.get_file_info(fs.FileSelector(self.full(path), recursive=True))
        return [self._stored(info) for info in found if info.is_file]

    def _stored(self, info: Any) -> Stored:
        path = info.path.removeprefix(self.root).lstrip("/")
        return Stored(path, info.size, (info.mtime_ns or 0) // 1000, f"{info.size}-{info.mtime_ns}")

    def open(self, file: Stored) -> Any:
        return self.system.open_input_file(self.full(file.path))

    def read(self, file: Stored) -> bytes:
        with self.open(file) as opened:
            return bytes(opened.read())

    def replace(self, file: Stored, write: Writer) -> None:
        """Whole or not at all, and only if the file is still as it was listed."""
        with tempfile.TemporaryDirectory() as scratch:
            write(draft := Path(scratch, "draft"))
            beside = self._copied(draft, file)
        if self._stored(self.system.get_file_info(self.full(file.path))).tag != file.tag:
            self.system.delete_file(beside)
            raise changed_meanwhile()
        self.system.move(beside, self.full(file.path))

    def put(self, path: str, write: Writer) -> None:
        """A new file, which appears whole."""
        with tempfile.TemporaryDirectory() as scratch:
            write(draft := Path(scratch, "draft"))
            self.system.create_dir(self.full(path).rpartition("/")[0])
            beside = self._copied(draft, Stored(path, 0, 0))
        self.sync(beside)
        self.system.move(beside, self.full(path))

    def _copied(self, draft: Path, file: Stored) -> str:
        beside = self.full(_draft_of(file))
        try:
            fs.copy_files(str(draft), beside, destination_filesystem=self.system)
        except OSError:
            with suppress(OSError):
                self.system.delete_file(beside)
            raise
        return beside

    def sync(self, path: str) -> None:
        """An object store has made an upload durable by the time that it answers."""

    def remove(self, file: Stored) -> None:
        self.system.delete_file(self.full(file.path))

    def empty_folders(self, path: str) -> list[str]:
        """Deepest first. Object stores have none."""
        return []

    def remove_folder(self, path: str) -> None:
        raise NotImplementedError


class LocalFolder(Folder):
    def __init__(self, root: Path) -> None:
        super().__init__(fs.LocalFileSystem(), str(root), str(root))
        self.hidden = ("Copies of the folder, and blocks that the file system has freed.",)

    def contains(self, path: str) -> bool:
        return Path(self.full(path)).resolve().is_relative_to(Path(self.root).resolve())

    def listing(self, path: str) -> list[Stored]:
        if not Path(self.root).is_dir():
            raise Unavailable(f"The folder {self.root} is not there. Mount it, or correct its root.")
        start = Path(self.full(path))
        found = [start] if start.is_file() else []
        for parent, folders, files in os.walk(start, onerror=_unless_gone):
            found += [Path(parent, name) for name in files]
            found += [link for name in folders if (link := Path(parent, name)).is_symlink()]
        return [stored for file in sorted(found) if (stored := self._local(file))]

    def _local(self, file: Path) -> Stored | None:
        try:
            status = file.lstat()
        except FileNotFoundError:
            return None
        path, tag = file.relative_to(self.root).as_posix(), f"{status.st_size}-{status.st_mtime_ns}"
        return Stored(path, status.st_size, status.st_mtime_ns // 1000, tag, is_link=file.is_symlink())

    def open(self, file: Stored) -> Any:
        return pa.OSFile(self.full(file.path))

    def replace(self, file: Stored, write: Writer) -> None:
        target, draft = Path(self.full(file.path)), Path(self.full(_draft_of(file)))
        try:
            # Until it has the file's own mode, nobody else may read it.
            draft.touch(0o600)
            write(draft)
            shutil.copymode(target, draft)
            if os.geteuid() == 0:
                os.chown(draft, target.stat().st_uid, target.stat().st_gid)
            self.sync(str(draft))
            if (now := self._local(target)) is None or now.tag != file.tag:
                raise changed_meanwhile()
            _checksum_of(target).unlink(missing_ok=True)
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)

    def sync(self, path: str) -> None:
        with Path(path).open("rb") as written:
            os.fsync(written.fileno())

    def remove(self, file: Stored) -> None:
        for path in (target := Path(self.full(file.path)), _checksum_of(target)):
            path.unlink(missing_ok=True)

    def empty_folders(self, path: str) -> list[str]:
        empty: list[str] = []
        for parent, folders, files in os.walk(self.full(path), topdown=False):
            here = Path(parent).relative_to(self.root).as_posix()
            if not files and all(f"{here}/{name}" in empty for name in folders):
                empty.append(here)
        return empty

    def remove_folder(self, path: str) -> None:
        Path(self.full(path)).rmdir()


def _draft_of(file: Stored) -> str:
    return str(PurePosixPath(file.path).with_name(f".{file.name}{DRAFT}"))


def _checksum_of(file: Path) -> Path:
    """Hadoop refuses a file that no longer fits the checksum beside it."""
    return file.with_name(f".{file.name}.crc")


def _unless_gone(error: OSError) -> None:
    if not isinstance(error, FileNotFoundError | NotADirectoryError):
        raise error
