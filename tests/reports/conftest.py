import shutil
import subprocess

import pytest


def program(name):
    return shutil.which(name) or pytest.skip(f"{name} is not on PATH")


@pytest.fixture(scope="session")
def libreoffice(tmp_path_factory):
    """Saves files again in a given format, and returns the new paths."""
    soffice, profile = program("soffice"), tmp_path_factory.mktemp("profile")

    def convert(suffix, *paths):
        folder = tmp_path_factory.mktemp("converted")
        command = [soffice, f"-env:UserInstallation={profile.as_uri()}", "--headless"]
        command += ["--convert-to", suffix, "--outdir", folder, *paths]
        subprocess.run(command, check=True, capture_output=True, timeout=300)
        return [folder / f"{path.stem}.{suffix}" for path in paths]

    return convert


@pytest.fixture(scope="module")
def browser():
    chromium = program("chromium")
    playwright = pytest.importorskip("playwright.sync_api")
    quiet = ["--disable-quic", "--disable-background-networking", "--disable-component-update"]
    with playwright.sync_playwright() as driver:
        started = driver.chromium.launch(executable_path=chromium, args=["--disable-gpu", *quiet])
        yield started
        started.close()
