"""Find the image files in a zip or a tar, and read them in place."""

import contextlib
import functools
import posixpath
import tarfile
import threading
import unicodedata
import zipfile
from collections.abc import Iterator

from lalpha_keras.datasets import layout, wording
from lalpha_keras.datasets.listing import File, Listing, is_hidden
from lalpha_keras.datasets.options import MOST_FILE_BYTES
from lalpha_keras.errors import InputError

TAR_SUFFIXES = ".tar", ".tar.gz", ".tgz", ".tar.bz2", ".tbz2", ".tar.xz", ".txz"


class _Archive(Listing):
    def _admit_member(self, name: str) -> bool:
        if any(is_hidden(part) for part in name.split("/") if part != ".."):
            self.others["hidden"] += 1
            return False
        return self._admit(name)


class Zip(_Archive):
    """A zip archive."""

    def files(self, stack: contextlib.ExitStack) -> Iterator[File]:
        """Return the files; see `Listing.files`."""
        with wording.reading(self.path, "a zip archive"):
            archive = stack.enter_context(zipfile.ZipFile(self.path))
        members = [x for x in archive.infolist() if not x.filename.endswith(("/", "\\"))]
        members = sorted((x for x in members if self._admit_member(_zip_name(x))), key=_zip_name)
        if any(member.flag_bits & 1 for member in members):
            raise InputError(f"{self.path} needs a password. Unpack it, and pass the folder.")
        self.names = list(map(_zip_name, members))
        is_held_out, lock = layout.held_out(self.names), threading.Lock()

        def read(member: zipfile.ZipInfo) -> bytes:
            with lock, archive.open(member) as file:
                return file.read(member.file_size)

        return (
            (0, bytes) if is_held_out(name) else (member.file_size, functools.partial(read, member))
            for name, member in zip(self.names, members, strict=True)
        )


class Tar(_Archive):
    """A tar archive, compressed or not, which is read once from front to back."""

    def files(self, stack: contextlib.ExitStack) -> Iterator[File]:
        """Return the files; see `Listing.files`."""
        with wording.reading(self.path, "a tar archive"), tarfile.open(self.path) as archive:
            while member := archive.next():
                archive.members.clear()  # type: ignore[attr-defined]
                name = _plain(member.name)
                if member.isdir() or not self._admit_member(name):
                    continue
                if member.issym() or member.islnk():
                    start = posixpath.dirname(name) if member.issym() else ""
                    self.links[name] = _plain(posixpath.join(start, member.linkname))
                elif file := archive.extractfile(member):
                    if member.size > MOST_FILE_BYTES:  # Even passing over it could take hours.
                        raise InputError(f"{self.path}: {name} is larger than the limit of 1 GiB.")
                    self.names.append(name)
                    yield member.size, file.read().__bytes__
            # tarfile takes a cut or a bad header for the end. Reading on checks the CRC too.
            rest = archive.fileobj.read(2**24) if archive.fileobj else b""
            if not rest or any(rest):
                raise EOFError("it lacks the mark that ends one")


def _plain(name: str) -> str:
    return unicodedata.normalize("NFC", posixpath.normpath(name).lstrip("/"))


def _zip_name(member: zipfile.ZipInfo) -> str:
    name = member.filename.replace("\\", "/")
    if not member.flag_bits & 0x800:  # macOS and Info-ZIP write UTF-8 without saying so.
        with contextlib.suppress(UnicodeError):
            name = name.encode("cp437").decode()
    return _plain(name)
