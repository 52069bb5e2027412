"""Write a .tar.gz, read it back, and have Python's tarfile read it too."""

import tarfile
import tempfile
from collections.abc import Iterator
from pathlib import Path

from structbind_archive import api as la

FILES = {"notes.txt": b"first\n", "data/zeros.bin": bytes(100_000)}


def write(path: str) -> None:
    with la.Archive.write_new() as writer:
        writer.write_add_filter_gzip()
        writer.write_set_format_pax_restricted()
        writer.write_open_filename(path)
        for name, data in FILES.items():
            entry = la.Entry.new()
            entry.set_pathname(name)
            entry.set_size(len(data))
            entry.set_filetype(la.AE_IFREG)
            entry.set_perm(0o644)
            writer.write_header(entry)
            writer.write_data(data)
        writer.write_close()  # Freeing would flush too, but could not raise an error.


def read(path: str) -> Iterator[tuple[str, bytes]]:
    with la.Archive.read_new() as reader:
        reader.read_support_filter_all()
        reader.read_support_format_all()
        reader.read_open_filename(path, block_size=10240)
        while True:
            found, entry = reader.read_next_header()
            if found == la.EOF or entry is None:
                return
            yield entry.pathname(), reader.read_data(entry.size())


with tempfile.TemporaryDirectory() as folder:
    packed = Path(folder, "files.tar.gz")
    write(str(packed))
    assert dict(read(str(packed))) == FILES
    with tarfile.open(packed, "r:gz") as tar:
        assert {member.name: member.size for member in tar} == {n: len(d) for n, d in FILES.items()}
    print(f"{la.version_string()} packed {len(FILES)} files and read them back")
