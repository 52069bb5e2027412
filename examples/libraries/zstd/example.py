"""Compress and decompress with contexts that are used again, and catch an error."""

from structbind_zstd import api as zstd

text = b"".join(b"line %d\n" % number for number in range(10_000))

with zstd.create_c_ctx() as packer, zstd.create_d_ctx() as unpacker:
    # The first argument is the most that the result may take. It is cut to what is used.
    packed = packer.compress(zstd.compress_bound(len(text)), text, zstd.CLEVEL_DEFAULT)
    assert int.from_bytes(packed[:4], "little") == zstd.MAGICNUMBER
    assert unpacker.decompress(zstd.get_frame_content_size(packed), packed) == text
    assert 4 * len(packed) < len(text)

    try:
        unpacker.decompress(100, b"this is no frame")
    except zstd.Error as error:
        assert "Unknown frame descriptor" in str(error)
    else:
        raise AssertionError("nonsense was decompressed")

print(f"Zstandard {zstd.VERSION_STRING} packed {len(text)} bytes into {len(packed)}")
