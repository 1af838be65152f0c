"""Usage: fetch.py PACKAGE DOWNLOADS. Unpacks a package of pins.toml under DOWNLOADS, once, and prints its folder."""

import os
import subprocess
import sys
import tempfile
import tomllib
import zipfile
from pathlib import Path

PINS = Path(__file__).with_name("pins.toml")


def unpack_wheel(package: str, pin: dict[str, str], folder: Path) -> None:
    """Only the wheel's data files are used, so the Python versions that it accepts do not matter."""
    requirements = folder.with_name("requirements.txt")
    requirements.write_text(f"{package}=={pin['release']} --hash=sha256:{pin['sha256']}\n")
    options = ["--quiet", "--disable-pip-version-check", "--no-deps", "--only-binary=:all:", "--ignore-requires-python"]
    command = [sys.executable, "-m", "pip", "download", *options, "-r", str(requirements), "-d", str(folder.parent)]
    subprocess.run(command, stdout=sys.stderr, check=True)
    with zipfile.ZipFile(next(folder.parent.glob("*.whl"))) as wheel:
        wheel.extractall(folder)


def unpack_conda(package: str, pin: dict[str, str], folder: Path) -> None:
    # Imported here: a build against the system's libraries does not need py-rattler, and asyncio is slow to load.
    import asyncio

    from rattler import Channel, Client
    from rattler.package_streaming import download_and_extract

    url = f"{Channel('conda-forge').base_url}linux-64/{package}-{pin['release']}.conda"
    sha256, _ = asyncio.run(download_and_extract(Client.default_client(), url, folder))
    if sha256.hex() != pin["sha256"]:
        raise ValueError(f"its SHA-256 is {sha256.hex()}, not the pinned {pin['sha256']}")


def fetch(package: str, downloads: Path) -> Path:
    pins = tomllib.loads(PINS.read_text())
    pin = pins["pypi"].get(package) or pins["conda-forge"][package]
    folder = downloads / f"{package}-{pin['sha256'][:16]}"
    if not folder.is_dir():
        downloads.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=downloads) as scratch:
            unpacked = Path(scratch, package)
            if package in pins["pypi"]:
                unpack_wheel(package, pin, unpacked)
            else:
                unpack_conda(package, pin, unpacked)
            unpacked.rename(folder)
    return folder


def main() -> int:
    package, downloads = sys.argv[1:]
    try:
        print(fetch(package, Path(downloads)), flush=True)
    except Exception as error:  # py-rattler's errors share no narrower base
        remedy = "check the network, or install the system's C libraries and build with NEXUS_SYSTEM_LIBRARIES=ON"
        print(f"{PINS}: cannot fetch {package}: {error}; {remedy}", file=sys.stderr, flush=True)
        return 1
    return 0


if __name__ == "__main__":
    os._exit(main())  # py-rattler's threads can crash an interpreter that shuts down in the usual way
