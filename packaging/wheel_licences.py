"""Adds the licences of all that a wheel bundles: wheel_licences.py UNPACKED_WHEEL CMAKE_CACHE.

A library's licence is the copyright file of the Debian package that it came from. It fails where
one cannot be found, since the wheel may not be passed on without it.
"""

import re
import shutil
import subprocess
import sys
from pathlib import Path

NOTE = """ctpipe's wheel holds the software below. Each package's licence is in its folder here,
and the texts that those refer to are in common-licenses. The shared libraries are Debian's, changed
only in their names and search paths. They lie in ctpipe.libs, where they can be replaced, and
`apt-get source PACKAGE=VERSION` gives their source.
"""


def output_of(*command: str) -> str:
    return subprocess.check_output(command, text=True).strip()


def package_of(file_name: str) -> str:
    """auditwheel puts a hash into the name of each library that it copies."""
    original = re.sub(r"-[0-9a-f]{8}(?=\.so)", "", file_name)
    return output_of("dpkg-query", "--search", f"*/{original}").partition(":")[0]


def add_package(package: str, licences: Path) -> str:
    text = Path("/usr/share/doc", package, "copyright").read_text()
    (licences / package).mkdir(exist_ok=True)
    (licences / package / "copyright").write_text(text)
    for name in re.findall(r"/usr/share/common-licenses/([\w.+-]*\w)", text):
        (licences / "common-licenses").mkdir(exist_ok=True)
        shutil.copy(Path("/usr/share/common-licenses", name), licences / "common-licenses")
    return output_of("dpkg-query", "--show", "--showformat=${Package}=${Version}", package)


def add_cuda(cache: str, licences: Path) -> list[str]:
    """Its runtime is linked into libctpipe."""
    found = re.search(r"^CUDA_cudart_static_LIBRARY:\w+=(/.*)$", cache, re.MULTILINE)
    if not found:
        return []
    runtime = Path(found[1]).resolve()
    # NVIDIA's installers and its Python packages each have a place for it. Debian's is a package.
    for toolkit in runtime.parents[:4]:
        for pattern in ("EULA.txt", "*/nvidia_cuda_runtime*/licenses/License.txt"):
            for text in toolkit.glob(pattern):
                (licences / "cuda").mkdir(exist_ok=True)
                shutil.copy(text, licences / "cuda")
                return ["cuda: NVIDIA's CUDA runtime, inside libctpipe.so.1"]
    return [f"{add_package(package_of(runtime.name), licences)}: inside libctpipe.so.1"]


def main(wheel: Path, cmake_cache: Path) -> None:
    licences = next(wheel.glob("*.dist-info")) / "licenses"
    names = sorted(library.name for library in (wheel / "ctpipe.libs").iterdir())
    rows = [f"{add_package(package_of(name), licences)}: {name}" for name in names]
    rows.append(f"{add_package('libdlpack-dev', licences)}: a header")
    rows += add_cuda(cmake_cache.read_text(), licences)
    (licences / "BUNDLED.txt").write_text("\n".join([NOTE, *rows, ""]))


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
