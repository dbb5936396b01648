"""The reference material beside the checkout, unpacked once for benchmarks and parity tests."""
import fcntl
import os
import shutil
import subprocess
from pathlib import Path
from typing import Callable

ROOT = Path(__file__).resolve().parent.parent
SHARED = Path(os.environ.get("PROFKIT_SHARED", ROOT.parent / "shared"))
CACHE = Path(os.environ.get("PROFKIT_CACHE", ROOT / "build/corpus"))


def cached(name: str, make: Callable[[Path], object]) -> Path:
    """A file or folder that make(path) creates, once, whole or not at all."""
    path = CACHE / name
    CACHE.mkdir(parents=True, exist_ok=True)
    with open(CACHE / f".{name}.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not path.exists():
            partial = CACHE / f".{name}.partial"
            shutil.rmtree(partial, ignore_errors=True)
            partial.mkdir()
            make(partial / name)
            (partial / name).rename(path)
            shutil.rmtree(partial)
    return path


def unpacked(name: str) -> Path:
    def unpack(path: Path) -> None:
        archives = list(SHARED.glob(f"corpus/*/{name}.tar.*"))
        if not archives:
            raise FileNotFoundError(f"{name} is not under {SHARED}/corpus; set PROFKIT_SHARED")
        subprocess.run(["tar", "-xf", archives[0], "-C", path.parent], check=True)

    return cached(name, unpack)
