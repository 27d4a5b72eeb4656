"""Progress lines in a job's log."""

import logging
import time
from collections.abc import Iterable, Iterator, Sized

LOG_INTERVAL_SECONDS = 10


def iter_with_progress[Item](items: Iterable[Item], unit: str) -> Iterator[Item]:
    """Yield `items`, and periodically log how many are done, in `unit`, such as "videos"."""
    last_log_time = time.monotonic()
    total = f" of {len(items)}" if isinstance(items, Sized) else ""
    for done_count, item in enumerate(items):
        if time.monotonic() - last_log_time > LOG_INTERVAL_SECONDS:
            logging.getLogger("facereel").info("%d%s %s", done_count, total, unit)
            last_log_time = time.monotonic()
        yield item
