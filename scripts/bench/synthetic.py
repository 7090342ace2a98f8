"""Archives made here, for the formats and sizes that no real package has."""

import io
import random
import struct
import tarfile
import zlib
from collections.abc import Iterable
from itertools import chain
from pathlib import Path

from archives import GOOSE, Spec, Tool, provide, real
from system import run, say

GZIP_HEADER = b"\x1f\x8b\x08\x00\x00\x00\x00\x00\x00\x03"


def _spec(name: str, suffix: str = "tar.gz") -> Spec:
    return Spec(name, "1.0.0", f"made/{name}-1.0.0.{suffix}", "package", name)


def _entry(name: str, size: int, mode: int) -> tarfile.TarInfo:
    entry = tarfile.TarInfo(name)
    entry.size, entry.mode = size, mode
    return entry


def _goose(www: Path) -> bytes:
    with tarfile.open(real(GOOSE, www).archive) as tar:
        file = tar.extractfile(GOOSE.member)
        assert file is not None
        return file.read()


def _tar_parts(member: str, content: bytes, copies: int) -> list[bytes]:
    """Return, in pieces, a tar of one executable that repeats `content`."""
    size = len(content) * copies
    end = bytes(-size % tarfile.BLOCKSIZE + 2 * tarfile.BLOCKSIZE)
    return [_entry(member, size, 0o755).tobuf(), *[content] * copies, end]


def _write_gzip(archive: Path, parts: list[bytes]) -> None:
    """Write one gzip member, compressing a repeated part only once."""
    deflater = zlib.compressobj(wbits=-zlib.MAX_WBITS)
    # A full flush forgets the window, so the pieces can be joined in any order.
    deflated = {
        part: deflater.compress(part) + deflater.flush(zlib.Z_FULL_FLUSH)
        for part in dict.fromkeys(parts)
    }
    crc = 0
    with archive.open("wb") as file:
        file.write(GZIP_HEADER)
        for part in parts:
            file.write(deflated[part])
            crc = zlib.crc32(part, crc)
        file.write(deflater.flush())
        file.write(struct.pack("<II", crc, sum(map(len, parts)) % 2**32))


def repeated_goose(copies: int, www: Path) -> Tool:
    spec = _spec(f"goose-x{copies}")

    def make(archive: Path) -> int:
        say(f"making {archive.name}")
        goose = _goose(www)
        _write_gzip(archive, _tar_parts(spec.member, goose, copies))
        return len(goose) * copies

    return provide(spec, www, make)


def bzip2_goose(www: Path) -> Tool:
    spec = _spec("goose", "tar.bz2")

    def make(archive: Path) -> int:
        say(f"making {archive.name}")
        goose = _goose(www)
        tar = archive.with_suffix("")
        with tar.open("wb") as file:
            file.writelines(_tar_parts(spec.member, goose, 1))
        # Like bzip2, lbzip2 writes one stream, so no decoder gets an easier split.
        run("lbzip2", "--force", tar)
        return len(goose)

    return provide(spec, www, make)


def _data_files(count: int) -> Iterable[tuple[str, bytes, int]]:
    source = random.Random(0)
    for index in range(count):
        name = f"package/lib/{index // 100}/{index}.txt"
        yield name, source.randbytes(512).hex().encode(), 0o644


def script(name: str, www: Path, files: int = 1) -> Tool:
    """Return a shell script, with 1 KiB files beside it to make up `files`."""
    spec = _spec(name)
    text = f"#!/bin/sh\necho {name} {spec.version}\n".encode()

    def make(archive: Path) -> int:
        entries = chain([(spec.member, text, 0o755)], _data_files(files - 1))
        with tarfile.open(archive, "w:gz", compresslevel=6) as tar:
            for path, content, mode in entries:
                tar.addfile(_entry(path, len(content), mode), io.BytesIO(content))
        return len(text)

    return provide(spec, www, make)
