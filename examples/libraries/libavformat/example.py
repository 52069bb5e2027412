"""Open a media file, describe its stream, and read all its packets."""

import tempfile
import wave
from pathlib import Path

from structbind_avformat import api as av

SAMPLES = bytes(range(250)) * 128  # Two seconds of 16-bit sound, at 8,000 samples a second.


def demux(path: str) -> bytes:
    with av.open_input(path) as context:
        context.find_stream_info()
        [stream] = (each[0] for each in context.streams)
        codec = stream.codecpar[0]
        assert (av.avcodec_get_name(codec.codec_id), codec.sample_rate) == ("pcm_s16le", 8000)
        assert stream.duration * av.q2d(stream.time_base) == 2  # An inline function.

        data, played = bytearray(), 0
        while played < stream.duration:
            with context.read_frame() as packet:
                data += bytes(packet.data)
                played += packet.duration
        return bytes(data)


with tempfile.TemporaryDirectory() as folder:
    sound = str(Path(folder, "saw.wav"))
    with wave.open(sound, "wb") as file:
        file.setparams((1, 2, 8000, 0, "NONE", ""))
        file.writeframes(SAMPLES)
    assert demux(sound) == SAMPLES
    try:
        demux(str(Path(folder, "absent.wav")))
    except av.Error as error:
        assert "No such file or directory" in str(error)
    else:
        raise AssertionError("a file that does not exist was opened")

print(f"libavformat {av.LIBAVFORMAT_VERSION_MAJOR} read {len(SAMPLES)} bytes of sound")
