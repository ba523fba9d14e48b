"""The committed output is what the engine derives now."""

import subprocess
import sys
from pathlib import Path

import pytest

REGENERATE = Path(__file__).parent.parent / "scripts" / "regenerate"


def test_generated_files_are_neither_stale_nor_orphaned():
    result = subprocess.run([sys.executable, REGENERATE, "--diff"], capture_output=True, text=True)
    if result.returncode:
        pytest.fail(f"{result.stdout[:10_000]}\n{result.stderr}", pytrace=False)
