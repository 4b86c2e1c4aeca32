"""Runs the tepui program, which $TEPUI names, in a temporary folder."""

import json
import os
import subprocess
import tempfile
import unittest
from pathlib import Path
from typing import Any

NATIVE_TARGETS = ["v3d42", "v3d71", "a630", "gfx1030"]


class CommandTest(unittest.TestCase):
    def setUp(self) -> None:
        self.program = Path(os.environ["TEPUI"]).resolve()
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)

    def write(self, name: str, content: str | bytes) -> None:
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)

    def tepui(self, *arguments: str, status: int = 0) -> subprocess.CompletedProcess[str]:
        result = subprocess.run([self.program, *arguments], cwd=self.folder, capture_output=True, text=True,
                                timeout=120, check=False)
        self.assertEqual(result.returncode, status, f"{arguments}\n{result.stdout}{result.stderr}")
        return result

    def json(self, *arguments: str, status: int = 0) -> Any:
        return json.loads(self.tepui(*arguments, "--json", status=status).stdout)
