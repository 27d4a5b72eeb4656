"""A protocol that trains on a whole dataset and evaluates nothing, for saving a model."""

from collections.abc import Collection

from facereel.protocols.model import ProtocolGroup
from facereel.protocols.roles import SplitRoles, assemble_protocol_group

# No custom protocol can have this name.
TRAINING_ONLY_PROTOCOL = "+whole"


def build_training_only_group(
    subject_by_video: dict[str, str], duplicate_ids: Collection[str]
) -> ProtocolGroup:
    """Return one split that trains on the videos of `subject_by_video` except `duplicate_ids`."""
    training_ids = sorted(subject_by_video.keys() - {*duplicate_ids})
    roles = SplitRoles(training_ids, gallery_ids=[], probe_ids=[])
    return assemble_protocol_group(subject_by_video, {TRAINING_ONLY_PROTOCOL: {"0": roles}})
