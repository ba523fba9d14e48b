"""Set up `.venv` for the other scripts, with nothing but Python's standard library.

Run on its own, it installs the project with the extras that are named on the command line.
"""

import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
VENV = ROOT / ".venv"
PYTHON = VENV / ("Scripts/python.exe" if sys.platform == "win32" else "bin/python")


def run(*arguments, extras=(), cwd=None):
    """Run the environment's Python, setting it up if need be, and exit with its status."""
    install(extras)
    try:
        sys.exit(subprocess.call([PYTHON, *arguments], cwd=cwd))
    except KeyboardInterrupt:
        sys.exit(130)


def install(extras):
    """Install the project and these extras, unless that was done for this very pyproject.toml."""
    wanted = bytes(ROOT) + b"\n" + (ROOT / "pyproject.toml").read_bytes()
    stamps = [VENV / f"installed-{part}" for part in ("project", *extras)]
    if PYTHON.exists() and all(stamp.exists() and stamp.read_bytes() == wanted for stamp in stamps):
        return
    if sys.version_info < (3, 11):  # noqa: UP036 (this file runs before pip can check)
        sys.exit(f"derive needs Python 3.11 or later, and this is {sys.version.split()[0]}.")
    print(f"Setting up {VENV}; later runs skip this.", file=sys.stderr)
    if not (PYTHON.exists() and stamps[0].exists()):
        _step(sys.executable, "-m", "venv", VENV)
    project = f".[{','.join(extras)}]" if extras else "."
    _step(PYTHON, "-m", "pip", "install", "--quiet", "--disable-pip-version-check", "-e", project)
    for stamp in stamps:
        stamp.write_bytes(wanted)


def _step(*command):
    if subprocess.call(command, cwd=ROOT, stdin=subprocess.DEVNULL, stdout=sys.stderr):
        sys.exit(f"The set-up failed at: {' '.join(map(str, command))}")


if __name__ == "__main__":
    install(sys.argv[1:])
