"""Progress bars, which go to standard error."""

from typing import Any

from tqdm import tqdm

QUIET_SECONDS = 1.0


class _Bar(tqdm):
    # Otherwise even a hidden bar starts a thread, which makes it unsafe to fork.
    monitor_interval = 0


def progress_bar(title: str, shown: bool | None, **options: Any) -> tqdm:
    """With `shown=None`, the bar appears once the job has taken a second."""
    delay = QUIET_SECONDS if shown is None else 0
    return _Bar(desc=title, disable=not (shown or shown is None), delay=delay, **options)
