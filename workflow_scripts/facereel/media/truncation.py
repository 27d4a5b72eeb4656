"""Detect a video file that is shorter than its container declares.

FFmpeg treats most truncation as the end of the video. Durations and frame counts cannot reveal it,
because audio may outlast the video and frames may be dropped, so bytes are counted instead.
"""

import os
import struct
from typing import BinaryIO

HEADER_READ_BYTES = 4096
ASF_HEADER = bytes.fromhex("3026b2758e66cf11")
ASF_FILE_PROPERTIES = bytes.fromhex("a1dcab8c47a9cf118ee400c00c205365")
MATROSKA_HEADER = bytes.fromhex("1a45dfa3")
MATROSKA_SEGMENT = bytes.fromhex("18538067")
FLV_FILE_SIZE_KEY = b"\x00\x08filesize\x00"
MPEG_TS_SYNC_BYTE = b"\x47"
# For each packet size, the number of bytes from its sync byte to its end.
MPEG_TS_PACKET_SIZES = {188: 188, 192: 188, 204: 204}


def is_truncated(file: BinaryIO) -> bool:
    """Return whether `file` is truncated. False if it declares no size, as when it was piped."""
    file_size = file.seek(0, os.SEEK_END)
    try:
        return _is_container_truncated(file, _read_at(file, 0, HEADER_READ_BYTES), file_size)
    except struct.error:
        return False


def _is_container_truncated(file: BinaryIO, header: bytes, file_size: int) -> bool:
    if header[4:8] in (b"ftyp", b"moov", b"mdat", b"wide", b"free"):
        return _is_mp4_truncated(file, file_size)
    if header.startswith(b"RIFF"):
        return _is_avi_truncated(file, file_size)
    if header.startswith(b"FLV\x01"):
        return _is_flv_truncated(file, header, file_size)
    if header.startswith(MATROSKA_HEADER):
        return _is_matroska_truncated(header, file_size)
    if header.startswith(ASF_HEADER):
        file_properties = header.partition(ASF_FILE_PROPERTIES)[2]
        declared_size, flags = struct.unpack_from("<24xQ40xI", file_properties)
        is_broadcast = flags & 1
        return not is_broadcast and declared_size > file_size
    if header.startswith(b"\x1f\x07\x00") and len(header) > 3:
        # A raw DV file has frames of a fixed size, which is larger for PAL than for NTSC.
        dv_frame_size = 144_000 if header[3] & 0x80 else 120_000
        return file_size % dv_frame_size != 0
    return _is_mpeg_ts_truncated(file, header, file_size)


def _read_at(file: BinaryIO, offset: int, byte_count: int) -> bytes:
    file.seek(offset)
    return file.read(byte_count)


def _is_mp4_truncated(file: BinaryIO, file_size: int) -> bool:
    offset = 0
    has_index = False
    while offset + 8 <= file_size:
        length, box_type = struct.unpack(">I4s", _read_at(file, offset, 8))
        if length == 1:
            length = int.from_bytes(file.read(8))
        has_index = has_index or box_type == b"moov"
        if length < 8:
            break
        offset += length
        # Cameras append proprietary trailers, which are not boxes.
        if offset > file_size and box_type in (b"moov", b"moof", b"mdat"):
            return True
    return not has_index


def _is_avi_truncated(file: BinaryIO, file_size: int) -> bool:
    # A file over 1 GB is a chain of RIFF chunks.
    offset = 0
    while _read_at(file, offset, 4) == b"RIFF":
        (length,) = struct.unpack("<I", file.read(4))
        if length == 0xFFFFFFFF:
            return False
        offset += 8 + length
    return offset > file_size


def _is_flv_truncated(file: BinaryIO, header: bytes, file_size: int) -> bool:
    declared_size = header.partition(FLV_FILE_SIZE_KEY)[2][:8]
    if len(declared_size) == 8 and struct.unpack(">d", declared_size)[0] > file_size:
        return True
    # A tag is 11 bytes of header and its data, followed by 4 bytes that repeat its length.
    end_offset = int.from_bytes(header[5:9])
    while (tag := _read_at(file, end_offset + 4, 4)) and tag[0] in (8, 9, 18):
        end_offset += 4 + 11 + int.from_bytes(tag[1:])
    return end_offset > file_size


def _is_matroska_truncated(header: bytes, file_size: int) -> bool:
    segment = header.partition(MATROSKA_SEGMENT)[2]
    if not segment:
        return False
    # The length is an EBML variable-size integer, in which all ones mean unknown.
    length_byte_count = 9 - segment[0].bit_length()
    unknown_length = (1 << 7 * length_byte_count) - 1
    length = int.from_bytes(segment[:length_byte_count]) & unknown_length
    segment_end = len(header) - len(segment) + length_byte_count + length
    return length != unknown_length and segment_end > file_size


def _is_mpeg_ts_truncated(file: BinaryIO, header: bytes, file_size: int) -> bool:
    for packet_size, sync_to_end_size in MPEG_TS_PACKET_SIZES.items():
        for start in range(packet_size):
            if header[start::packet_size][:5] == MPEG_TS_SYNC_BYTE * 5:
                if (file_size - start - sync_to_end_size) % packet_size == 0:
                    return False
                # Bytes lost earlier, or padding at the end, also misalign the file size.
                last_packets = _read_at(file, file_size - 3 * packet_size, 3 * packet_size)
                sync_offsets = [
                    offset
                    for offset in range(packet_size)
                    if last_packets[offset::packet_size] == MPEG_TS_SYNC_BYTE * 3
                ]
                return bool(sync_offsets) and packet_size - sync_to_end_size not in sync_offsets
    return False
