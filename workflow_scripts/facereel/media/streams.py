"""Select the video stream of a container that holds several."""

from collections import Counter
from contextlib import suppress

import av
from av.container import InputContainer
from av.stream import Disposition


def list_video_streams(container: InputContainer) -> list[av.VideoStream]:
    """Return the video streams of `container`, without cover art."""
    return [
        stream
        for stream in container.streams.video
        if not stream.disposition & Disposition.attached_pic
    ]


def find_best_stream(container: InputContainer) -> int:
    """Return the index of the best video stream. This consumes the packets of `container`.

    As in the `ffmpeg` command, the default stream is preferred, and then the largest. A still
    image never outranks a video, because muxers mark whichever stream is first as the default.
    """
    streams = list_video_streams(container)
    packet_counts = Counter(dict.fromkeys((stream.index for stream in streams), 0))
    # Decoding reports corrupt data. IndexError is PyAV's, for a stream that starts part-way.
    with suppress(av.FFmpegError, IndexError):
        for packet in container.demux(*streams):
            packet_counts[packet.stream_index] += bool(packet.size)
            if min(packet_counts.values()) > 1:
                break
    # libavformat ranks by bit rate, which resolves a tie.
    library_choice = container.streams.best("video")

    def rank_stream(stream: av.VideoStream) -> tuple[int, bool, int, bool]:
        width, height = _get_size(stream)
        is_default = bool(stream.disposition & Disposition.default)
        packet_count = min(packet_counts[stream.index], 2)
        return packet_count, is_default, width * height, stream is library_choice

    return max(streams, key=rank_stream).index


def describe_unused_streams(container: InputContainer, used_index: int) -> str:
    """Describe which video streams of `container` are skipped in favour of `used_index`."""
    labels = {
        stream.index: "stream {} ({}x{})".format(stream.index, *_get_size(stream))
        for stream in list_video_streams(container)
    }
    used_label = labels.pop(used_index)
    return f"{', '.join(labels.values())}; only {used_label} is read"


def _get_size(stream: av.VideoStream) -> tuple[int, int]:
    codec = stream.codec_context
    return (0, 0) if codec is None else (codec.width, codec.height)
