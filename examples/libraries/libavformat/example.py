"""Open a media file, describe its stream, and read all its packets."""

import tempfile
import wave
from pathlib import Path

import structbind as sb
import structbind_avformat as av
from structbind_avformat.checks import Error

SAMPLES = bytes(range(250)) * 128  # Two seconds of 16-bit sound, at 8,000 samples a second.


def demux(path: str) -> bytes:
    opened = sb.Pointer[sb.Pointer[av.AVFormatContext]]()
    av.avformat_open_input(opened, path, None, None)
    packet = sb.Pointer[sb.Pointer[av.AVPacket]]([av.av_packet_alloc()])
    try:
        context = opened[0]
        av.avformat_find_stream_info(context, None)
        [stream] = (each[0] for each in context[0].streams)
        codec = stream.codecpar[0]
        assert (av.avcodec_get_name(codec.codec_id), codec.sample_rate) == ("pcm_s16le", 8000)
        assert stream.duration * av.av_q2d(stream.time_base) == 2  # An inline function.
        assert av.av_rescale_q(stream.duration, stream.time_base, av.AV_TIME_BASE_Q()) == 2_000_000

        data = bytearray()
        while (status := av.av_read_frame(context, packet[0])) == 0:
            data += bytes(packet[0][0].data)
            av.av_packet_unref(packet[0])
        assert status == av.AVERROR_EOF
        return bytes(data)
    finally:
        # Both take the address of the pointer, and set it to NULL.
        av.av_packet_free(packet)
        av.avformat_close_input(opened)


with tempfile.TemporaryDirectory() as folder:
    sound = str(Path(folder, "saw.wav"))
    with wave.open(sound, "wb") as file:
        file.setparams((1, 2, 8000, 0, "NONE", ""))
        file.writeframes(SAMPLES)
    assert demux(sound) == SAMPLES
    try:
        demux(str(Path(folder, "absent.wav")))
    except Error as error:
        assert str(error) == "No such file or directory"
    else:
        raise AssertionError("a file that does not exist was opened")

print(f"libavformat {av.LIBAVFORMAT_VERSION_MAJOR} read {len(SAMPLES)} bytes of sound")
