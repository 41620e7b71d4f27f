"""A progress bar for long runs."""

import sys
import time

_QUIET_SECONDS = 1.0
_REDRAW_SECONDS = 0.1
_WIDTH = 30


class Bar:
    """With `wanted` None, it appears after a second, and only in a terminal or a notebook."""

    def __init__(self, wanted: bool | None, total: int = 0) -> None:
        self.total, self.finished = total, 0
        self._began = time.monotonic()
        self._next_draw = self._began + (0 if wanted else _QUIET_SECONDS)
        self._length = 0  # of what is on the screen
        is_watched = "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())
        self._is_shown = is_watched if wanted is None else wanted

    def _line(self) -> str:
        if not self.total:
            return f"{self.finished} cases"
        filled = _WIDTH * min(self.finished, self.total) // self.total
        line = f"[{'#' * filled:-<{_WIDTH}}] {self.finished}/{self.total} cases"
        if 0 < self.finished < self.total:
            left = (time.monotonic() - self._began) * (self.total / self.finished - 1)
            line += f", {int(left) // 60}:{int(left) % 60:02} left"
        return line

    def _draw(self, end: str) -> None:
        line = self._line()
        print(f"\r{line:{self._length}}", end=end, file=sys.stderr, flush=True)
        self._length = len(line)

    def update(self) -> None:
        if self._is_shown and time.monotonic() >= self._next_draw:
            self._next_draw = time.monotonic() + _REDRAW_SECONDS
            self._draw("")

    def clear(self) -> None:
        """Makes room for a warning."""
        if self._length:
            print(f"\r{'':{self._length}}\r", end="", file=sys.stderr, flush=True)

    def close(self) -> None:
        if self._length:
            self._draw("\n")
