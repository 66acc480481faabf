"""Run this file to write the tables of docs/options.md again from the settings."""

from pathlib import Path

from nextfold.cli.flags import SECTIONS, has_flag, help_text, section_of
from nextfold.settings import Settings
from nextfold.settings.parse import flag

PAGE = Path(__file__).parents[2] / "docs/options.md"


def expected_page():
    lines = [PAGE.read_text(encoding="utf-8").partition("\n## ")[0].rstrip()]
    for section in sorted(SECTIONS.values(), key=lambda section: section.sort_key):
        lines += ["", f"## {section.name}", "", "| flag | meaning |", "|---|---|"]
        for name, setting in Settings.model_fields.items():
            if section_of(name) is section:
                off = f", `{flag('no_' + name)}`" if setting.annotation is bool else ""
                spelled = flag(name) if has_flag(name) else name
                lines.append(f"| `{spelled}`{off} | {help_text(setting)} |")
    return "\n".join(lines) + "\n"


def test_the_page_lists_every_setting_with_its_help():
    page = PAGE.read_text(encoding="utf-8")
    assert page == expected_page(), f"Renew the page with: python {__file__}"
    assert page.count("\n| `") == len(Settings.model_fields)


if __name__ == "__main__":
    PAGE.write_text(expected_page(), encoding="utf-8")
