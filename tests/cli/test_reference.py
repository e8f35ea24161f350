"""The generated pages say what the code does."""

import runpy
from pathlib import Path


def test_the_command_and_configuration_references_are_current():
    pages = runpy.run_path(str(Path(__file__).parents[2] / "scripts" / "reference.py"))["pages"]()
    for page, text in pages.items():
        assert page.read_text(encoding="utf-8") == text, "run scripts/reference.py"
