"""Decode a video file, and report the cause if it is corrupt."""

import errno
import io
import os
from collections.abc import Callable, Generator, Iterator
from fractions import Fraction
from pathlib import Path
from typing import Any

import av
import numpy as np
from av.container import InputContainer
from av.rational import AVRational

from facereel.datasets.limits import (
    MAX_VIDEO_FRAME_PIXELS,
    check_frame_count,
    exceeds_frame_limit,
    make_pixel_limit_error,
)
from facereel.errors import CorruptVideoError, build_read_error
from facereel.media.filtering import (
    DecodedFrame,
    FilterChain,
    FrameFormat,
    build_orientation_filters,
    convert_frames,
)
from facereel.media.streams import describe_unused_streams, find_best_stream, list_video_streams
from facereel.media.truncation import is_truncated

# FFmpeg detects the format by content. Playlists and scripts are excluded: they open other files.
ALLOWED_CONTAINER_FORMATS = (
    "mov,avi,matroska,flv,live_flv,mpegts,dv,mpeg,mpegvideo,m4v,asf,mxf,ogg,nut,ivf,yuv4mpegpipe,"
    "h264,hevc,mjpeg,mpjpeg,jpeg_pipe"
)
# By AVColorSpace. Those that FFmpeg's scaler converts are unchanged; BT.2020 variants map to it.
SUPPORTED_COLORSPACE_MAP = {
    **{colorspace: colorspace for colorspace in (0, 1, 4, 5, 6, 7, 9)},
    **dict.fromkeys((10, 12, 13, 14), 9),
}
UNSPECIFIED_COLORSPACE = 2
# By AVFieldOrder. The two mixed orders are interpreted as FFmpeg's muxers write them.
FIELD_ORDER_NAMES = {2: "tff", 3: "bff", 4: "tff", 5: "bff"}
# These flag each frame, and may mix progressive frames into an interlaced stream.
CODECS_WITH_INTERLACE_FLAGS = ("mpeg2video", "h264", "dvvideo")
# Old files have titles that are not UTF-8. PyAV 19 accepts them by default, and has no such option.
METADATA_DECODING_OPTIONS: dict[str, Any] = (
    {"metadata_errors": "replace"} if av.__version__.startswith("18.") else {}
)
# About 11 seconds of HD video.
MAX_FRAME_CACHE_BYTES = 2**30


class _DeferredErrorReader(io.FileIO):
    """Defers an I/O error until its context exits, since FFmpeg would report it as corrupt data."""

    error: OSError | None = None

    def read(self, size: int | None = -1) -> bytes:
        try:
            return super().read(size)
        except OSError as error:
            self.error = error
            return b""

    def seek(self, offset: int, whence: int = 0) -> int:
        try:
            return super().seek(offset, whence)
        except OSError as error:
            # A corrupt index may point before the file's start.
            if error.errno != errno.EINVAL:
                self.error = error
            return -1

    def __exit__(self, *exception_info: Any) -> None:
        self.close()
        if self.error:
            raise self.error


def read_video_file(
    path: Path,
    *,
    colour: bool,
    frame_cache: list[DecodedFrame] | None = None,
    on_unused_streams: Callable[[str], object] | None = None,
) -> Generator[np.ndarray]:
    """Yield the frames of the file at `path` as uint8, each at its stored size.

    They are BGR, (height, width, 3), if `colour`, and otherwise grey, (height, width). For a
    corrupt file, CorruptVideoError follows those that could be decoded.

    An empty `frame_cache` is filled if the file is intact and fits in MAX_FRAME_CACHE_BYTES. A
    filled one is read instead of the file. `on_unused_streams` is called with a description of any
    other video streams.
    """
    if frame_cache:
        yield from convert_frames(iter(frame_cache), colour)
        return
    try:
        with _DeferredErrorReader(path) as file:
            max_cache_bytes = 0 if frame_cache is None else MAX_FRAME_CACHE_BYTES
            decoded_frames = yield from _read_images(
                path, file, colour, max_cache_bytes, on_unused_streams
            )
        if frame_cache is not None:
            frame_cache += decoded_frames
    except OSError as error:
        raise build_read_error(path, error) from None


def _read_images(
    path: Path,
    file: io.FileIO,
    colour: bool,
    max_cache_bytes: int,
    on_unused_streams: Callable[[str], object] | None,
) -> Generator[np.ndarray, None, list[DecodedFrame]]:
    """Yield the images. Return all decoded frames, or none if they exceed `max_cache_bytes`."""
    frame_count = 0
    decode_errors: list[str] = []
    decoded_frames: list[DecodedFrame] = []

    def cache_frames(frames: Iterator[DecodedFrame]) -> Iterator[DecodedFrame]:
        byte_count = 0
        for frame_format, frame in frames:
            decoded_frames.append((frame_format, frame))
            byte_count += sum(plane.buffer_size for plane in frame.planes)
            if byte_count > max_cache_bytes:
                decoded_frames.clear()
            yield frame_format, frame

    with _open_container(file) as container:
        try:
            stream = _select_stream(path, container)
            if on_unused_streams and len(list_video_streams(container)) > 1:
                on_unused_streams(describe_unused_streams(container, stream.index))
            _check_limits(path, container, stream)
            frames = _decode_frames(path, container, stream, decode_errors)
            if max_cache_bytes:
                frames = cache_frames(frames)
            for image in convert_frames(frames, colour):
                frame_count += 1
                check_frame_count(path, frame_count)
                yield image
        except av.FFmpegError as error:
            decode_errors.append(_describe_ffmpeg_error(error))
        except CorruptVideoError as error:
            decode_errors.append(str(error))
    frame_count_text = f"{frame_count} frame{'' if frame_count == 1 else 's'}"
    if "truncated" in decode_errors or is_truncated(file):
        raise CorruptVideoError(f"truncated after {frame_count_text}")
    if not frame_count:
        raise CorruptVideoError(decode_errors[0] if decode_errors else "no decodable frame")
    if decode_errors:
        raise CorruptVideoError(f"{decode_errors[0]}, {frame_count_text} read")
    return decoded_frames


def _describe_ffmpeg_error(error: av.FFmpegError, cause: str = "corrupt data") -> str:
    """Return `cause`, but raise OSError if `error` is a lack of memory and not corrupt data."""
    if error.errno == errno.ENOMEM:
        raise OSError(errno.ENOMEM, error.strerror)
    return cause


def _open_container(file: io.FileIO) -> InputContainer:
    if not os.fstat(file.fileno()).st_size:
        raise CorruptVideoError("empty file")
    options = {"format_whitelist": ALLOWED_CONTAINER_FORMATS, "protocol_whitelist": "file"}
    try:
        return av.open(file, "r", container_options=options, **METADATA_DECODING_OPTIONS)
    except av.FFmpegError as error:
        cause = "truncated, with no index" if is_truncated(file) else "not a readable video"
        raise CorruptVideoError(_describe_ffmpeg_error(error, cause)) from None


def _select_stream(path: Path, container: InputContainer) -> av.VideoStream:
    streams = list_video_streams(container)
    if not streams:
        raise CorruptVideoError("no video stream")
    stream = streams[0]
    if len(streams) > 1:
        with _DeferredErrorReader(path) as file, _open_container(file) as probe_container:
            stream = _get_stream(container, find_best_stream(probe_container))
    if stream.codec_context is None:
        raise CorruptVideoError("unsupported video codec")
    stream.codec_context.thread_count = 1
    return stream


def _get_stream(container: InputContainer, index: int) -> av.VideoStream:
    return next(stream for stream in container.streams.video if stream.index == index)


def _check_limits(path: Path, container: InputContainer, stream: av.VideoStream) -> None:
    """Check the frame size and count before decoding, so that an oversized file fails early."""
    if stream.codec_context.width * stream.codec_context.height > MAX_VIDEO_FRAME_PIXELS:
        raise make_pixel_limit_error(path, MAX_VIDEO_FRAME_PIXELS)
    duration_seconds = (container.duration or 0) / av.time_base
    estimated_frame_count = stream.frames or int(duration_seconds * float(stream.average_rate or 0))
    # A header may count pauses or clock ticks as frames, so it only triggers an exact count.
    if not estimated_frame_count or exceeds_frame_limit(estimated_frame_count):
        with _DeferredErrorReader(path) as file, _open_container(file) as probe_container:
            packets = _iter_packets(probe_container, _get_stream(probe_container, stream.index), [])
            for packet_count, _ in enumerate(filter(None, packets), 1):
                check_frame_count(path, packet_count)


def _decode_frames(
    path: Path, container: InputContainer, stream: av.VideoStream, decode_errors: list[str]
) -> Iterator[DecodedFrame]:
    """Yield the frames of `stream`. Corrupt packets are skipped, and added to `decode_errors`."""
    codec = stream.codec_context
    # A container's aspect ratio overrides the codec's, but only the codec's can change mid-stream.
    container_aspect_ratio = _convert_to_fraction(stream.sample_aspect_ratio)
    aspect_ratio_override = None
    if container_aspect_ratio != _convert_to_fraction(codec.sample_aspect_ratio):
        aspect_ratio_override = container_aspect_ratio
    default_field_order = None
    if codec.name not in CODECS_WITH_INTERLACE_FLAGS:
        default_field_order = FIELD_ORDER_NAMES.get(codec.field_order)
    has_seen_key_frame = False
    rotation: int | None = None
    orientation_filters: FilterChain = []
    for packet in _iter_packets(container, stream, decode_errors):
        # A recording may begin between key frames, with packets that nothing could decode.
        has_seen_key_frame = has_seen_key_frame or packet is None or packet.is_keyframe
        try:
            frames = codec.decode(packet)
        except av.FFmpegError as error:
            description = _describe_ffmpeg_error(error)
            if has_seen_key_frame:
                decode_errors.append(description)
            continue
        for frame in frames:
            if frame.is_corrupt:
                decode_errors.append("corrupt data")
            if frame.width * frame.height > MAX_VIDEO_FRAME_PIXELS:
                raise make_pixel_limit_error(path, MAX_VIDEO_FRAME_PIXELS)
            # An orientation in the bitstream is attached to key frames, and holds until the next.
            if rotation is None or (frame.key_frame and frame.rotation != rotation):
                rotation = frame.rotation
                orientation_filters = build_orientation_filters(frame)
            frame.colorspace = SUPPORTED_COLORSPACE_MAP.get(
                frame.colorspace, UNSPECIFIED_COLORSPACE
            )
            aspect_ratio = aspect_ratio_override or _convert_to_fraction(codec.sample_aspect_ratio)
            frame_format = FrameFormat(
                frame.width,
                frame.height,
                aspect_ratio or Fraction(1),
                "auto" if frame.interlaced_frame else default_field_order,
                frame.format.name,
                frame.colorspace,
                frame.color_range,
                orientation_filters,
            )
            yield frame_format, frame


def _convert_to_fraction(value: AVRational) -> Fraction | None:
    """Return `value` as a Fraction, or None if it is zero, which means unknown."""
    return Fraction(value.numerator, value.denominator) if value else None


def _iter_packets(
    container: InputContainer, stream: av.VideoStream, decode_errors: list[str]
) -> Iterator[av.Packet | None]:
    """Yield the packets of `stream`, then None to flush the decoder."""
    is_last_packet_corrupt = False
    try:
        for packet in container.demux(stream):
            if packet.size:
                is_last_packet_corrupt = packet.is_corrupt
                yield packet
    except av.FFmpegError as error:
        decode_errors.append(_describe_ffmpeg_error(error))
    except IndexError:
        # PyAV raises this at the end of a file in which streams appeared after it was opened.
        pass
    # Only the last packet counts: concatenating valid transport streams also flags one as corrupt.
    if is_last_packet_corrupt:
        decode_errors.append("truncated")
    yield None
