"""A progress bar that stays out of the way of short jobs."""

import contextlib
import sys
import time

import keras

QUIET_SECONDS = 1.0


class Progress:
    """`shown=None` shows the bar once the job has taken a second. It goes to standard error."""

    def __init__(self, title: str, total: int | None, unit: str, shown: bool | None) -> None:
        self._title, self._total, self._unit = title, total, unit
        self._show_from = {True: 0, None: time.monotonic() + QUIET_SECONDS, False: None}[shown]
        self._bar: keras.utils.Progbar | None = None
        self._done = 0

    def update(self, done: int) -> None:
        self._done = done
        if self._show_from is None or time.monotonic() < self._show_from:
            return
        with contextlib.redirect_stdout(sys.stderr):
            if self._bar is None:
                print(self._title)
                self._bar = keras.utils.Progbar(self._total, interval=0.2, unit_name=self._unit)
            self._bar.update(done, finalize=False)

    def finish(self) -> None:
        if self._bar is not None:
            with contextlib.redirect_stdout(sys.stderr):
                self._bar.update(self._total or self._done, finalize=True)
