import os
import re
import shutil
import signal

import pytest

from tests.cov_project import build_project, write_sources
from tests.support import CORPUS, PORT, ROOT, profkit

# A sanitizer's report must not look like a refusal, which exits with 1.
for variable in ("ASAN_OPTIONS", "UBSAN_OPTIONS", "TSAN_OPTIONS"):
    os.environ[variable] = "exitcode=99:allocator_may_return_null=1:atexit_sleep_ms=0"
os.environ["DEBUGINFOD_URLS"] = ""
os.environ.pop("PROFKIT_TARGET_LLVM", None)
# Under nohup or in the background, programs would inherit these as ignored, but never a handler.
for number in signal.Signals:
    if (
        number.name in ("SIGHUP", "SIGINT", "SIGQUIT")
        and signal.getsignal(number) == signal.SIG_IGN
    ):
        signal.signal(number, lambda *_: None)


@pytest.fixture(autouse=True)
def own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def pitfalls(tmp_path):
    """Fills the test's folder with a writable copy of corpus/pitfalls."""
    shutil.copytree(
        CORPUS / "pitfalls", tmp_path, copy_function=shutil.copyfile, dirs_exist_ok=True
    )
    for folder, _, _ in os.walk(tmp_path):
        os.chmod(folder, 0o755)


@pytest.fixture(scope="session")
def built_cov_project(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(directory := tmp_path_factory.mktemp("cov-project"))
        write_sources()
        build_project("-fcoverage-compilation-dir=.")
    return directory


@pytest.fixture
def cov_project(built_cov_project, tmp_path):
    """Fills the test's directory with the sources and programs of tests/cov_project.py."""
    shutil.copytree(built_cov_project, tmp_path, dirs_exist_ok=True)


@pytest.fixture(scope="session")
def workload():
    """workload("cov-runs") is that workload's folder, read only. "public-profiles" is one too."""
    from bench.corpus import unpacked  # it needs fcntl, which Windows lacks

    return unpacked


@pytest.fixture(scope="session")
def recorder_works():
    """Skips on the systems and processors for which profkit record is refused."""
    if "x86-64" in profkit("record", "--pid=99999999", "--save=-", status=1).stderr:
        pytest.skip("profkit record needs x86-64")


@pytest.fixture(scope="session")
def chromium(tmp_path_factory):
    from tests.browser import Browser

    started = Browser(tmp_path_factory.mktemp("browser"))
    yield started
    started.driver.quit()


@pytest.fixture
def browser(chromium):
    yield chromium
    assert chromium.errors() == []


def pytest_collection_modifyitems(items):
    """Skips what tests/ports/inapplicable.txt lists for the build under test."""
    for line in (ROOT / "tests/ports/inapplicable.txt").read_text().splitlines():
        ports, _, names = line.partition(": ")
        if PORT not in ports.split() or line.startswith("#"):
            continue
        for item in items:
            if {item.path.name, *re.split(r"[][ ]", item.name)} & set(names.split()):
                item.add_marker(pytest.mark.skip(reason=f"does not apply to {PORT}"))
