"""The video signature: the top of the aggregated list (Bhatt et al., section 2.3.2)."""

from typing import Annotated

from pydantic import Field

from facereel.storage.records import Arrays


def signature(video: Arrays, *, q: Annotated[int, Field(ge=2)]) -> Arrays:
    """Return the first `q` stills of the aggregated list of `video`."""
    return {"signature": video["aggregate"][:q]}
