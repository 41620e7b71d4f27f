"""The extension that python/native builds. A grid is the bytes of a ctpipe_grid."""

from typing import TypeAlias, final

version: str
features: str

# name, path (if there is no array), array, align
Source: TypeAlias = tuple[str, bytes, Array | None, str | None]
# stage, grid, is_reversible, and the group, name and value of what it recorded
Step: TypeAlias = tuple[str, bytes, bool, list[tuple[str | None, str, float]]]
# the volumes by name, the scan's grid, the steps
Outcome: TypeAlias = tuple[list[tuple[str, Array]], bytes, list[Step]]

def map_points(grid: bytes, points: bytearray, to_index: bool, /) -> None: ...
def usable_cores() -> int: ...
def usable_memory() -> int: ...

@final
class Array:
    def describe(self) -> tuple[bytes, int, int, int, int, bool]:
        """The grid, type, frames, device, address, and whether it is borrowed."""

    def export(self, order: int, /) -> object: ...

@final
class Context:
    """Only `cancel` and `events` may be called while another thread is in one of its methods."""

    def cancel(self) -> None:
        """Stops this call, and every later one."""

    def events(self) -> list[tuple[int, str, str, str, int]]:
        """The kind, name, code, message and total of each since the last time."""

    def set(self, name: str, value: bytes, /) -> None: ...
    def load_plugin(self, path: bytes, /) -> None: ...
    def load_config(self, path: bytes, /) -> None: ...
    def parse_config(self, text: bytes, name: bytes, folder: bytes, /) -> None: ...
    def stream(self, device: int, /) -> int: ...
    def load(self, path: bytes, device: int, /) -> Array: ...
    def save(self, array: Array, path: bytes, /) -> None: ...
    def copy(self, array: Array, device: int, /) -> Array: ...
    def picture(self, array: Array, labels: Array | None, side: int, /) -> bytes: ...
    def import_tensor(
        self, capsule: object, order: int, grid: bytes, is_colour: bool, /
    ) -> Array: ...
    def restore(
        self,
        capsule: object,
        order: int,
        grids: bytearray,
        as_: int,
        separate_z: int,
        vote: bool,
        round_to_float16: bool,
        fill: float,
        above: float,
        class_labels: bytearray,
        /,
    ) -> Array: ...
    # These three take the addresses of packed NumPy arrays.
    def runs(self, labels: Array, starts: int, values: int, room: int, /) -> int: ...
    def foreground(self, array: Array, labels: Array, values: int, room: int, /) -> int: ...
    def draw_numbers(self, seed: int, draws: int, draw_count: int, numbers: int, /) -> None: ...
    def process(self, *sources: Source) -> Outcome: ...
    def run(self) -> tuple[int, int, int]: ...
