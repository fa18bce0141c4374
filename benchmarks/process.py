"""Runs other programs, and measures their time and memory."""

import os
import subprocess
import tempfile
from collections.abc import Iterable
from pathlib import Path
from time import perf_counter
from typing import NamedTuple


class Ran(NamedTuple):
    seconds: float
    megabytes: float
    """The peak of its largest process."""
    output: str


def timed(*command: object) -> Ran:
    with (
        tempfile.TemporaryFile("w+", encoding="utf-8") as out,
        tempfile.TemporaryFile("w+", encoding="utf-8") as err,
    ):
        start = perf_counter()
        with subprocess.Popen(list(map(str, command)), stdin=subprocess.DEVNULL, stdout=out, stderr=err) as process:
            _, status, usage = os.wait4(process.pid, 0)
            seconds, process.returncode = perf_counter() - start, os.waitstatus_to_exitcode(status)
        out.seek(0)
        err.seek(0)
        if process.returncode:
            raise RuntimeError(f"{command} failed: {err.read()[-2000:]}{out.read()[-500:]}")
        return Ran(round(seconds, 2), round(usage.ru_maxrss / 1024), out.read().strip())


def resident_megabytes(pid: int, measure: str = "VmRSS") -> int:
    status = Path(f"/proc/{pid}/status").read_text("utf-8")
    return int(status.partition(f"{measure}:")[2].split()[0]) // 1024


def convert(files: Iterable[Path], suffix: str, folder: Path, profile: Path) -> None:
    """Has LibreOffice save them in the folder, in another format."""
    settings = f"-env:UserInstallation={profile.absolute().as_uri()}"
    timed("soffice", settings, "--headless", "--convert-to", suffix, "--outdir", folder, *files)
