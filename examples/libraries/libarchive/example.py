"""Write a .tar.gz, read it back, and have Python's tarfile read it too."""

import tarfile
import tempfile
from pathlib import Path

import structbind as sb
import structbind_archive as la

FILES = {"notes.txt": b"first\n", "data/zeros.bin": bytes(100_000)}


def write(path: str) -> None:
    with la.archive_write_new() as writer:
        la.archive_write_add_filter_gzip(writer)
        la.archive_write_set_format_pax_restricted(writer)
        assert la.archive_write_open_filename(writer, path) == la.ARCHIVE_OK
        for name, data in FILES.items():
            with la.archive_entry_new() as entry:
                la.archive_entry_set_pathname(entry, name)
                la.archive_entry_set_size(entry, len(data))
                la.archive_entry_set_filetype(entry, la.AE_IFREG)
                la.archive_entry_set_perm(entry, 0o644)
                assert la.archive_write_header(writer, entry) == la.ARCHIVE_OK
            assert la.archive_write_data(writer, data, len(data)) == len(data)
        assert la.archive_write_close(writer) == la.ARCHIVE_OK


def read(path: str) -> dict[str | None, bytes]:
    files = {}
    with la.archive_read_new() as reader:
        la.archive_read_support_filter_all(reader)
        la.archive_read_support_format_all(reader)
        assert la.archive_read_open_filename(reader, path, 10240) == la.ARCHIVE_OK
        entry = sb.Pointer[sb.Pointer[la.archive_entry]]()
        while la.archive_read_next_header(reader, entry) == la.ARCHIVE_OK:
            data = bytearray(la.archive_entry_size(entry[0]))
            assert la.archive_read_data(reader, data, len(data)) == len(data)
            files[la.archive_entry_pathname(entry[0])] = bytes(data)
    return files


with tempfile.TemporaryDirectory() as folder:
    packed = Path(folder, "files.tar.gz")
    write(str(packed))
    assert read(str(packed)) == FILES
    with tarfile.open(packed, "r:gz") as tar:
        assert {member.name: member.size for member in tar} == {n: len(d) for n, d in FILES.items()}
    print(f"{la.archive_version_string()} packed {len(FILES)} files and read them back")
