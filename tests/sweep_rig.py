"""A scenario whose verdicts are known beforehand, and running `nexus sweep` on it."""

import csv
from html.parser import HTMLParser

import pytest

# It fails where the charge is under a half. Over 0.9 its event never fires, which leaves it no verdict.
PLANTED = """\
vehicle: quad
controller: pid
duration: 0.1
vary:
  scene.nexus:wind: {normal: [0, [1, 1, 0]]}
  /quad/airframe.physics:mass: {grid: [1.2, 1.6], steps: 5}
  battery.nexus:charge: {range: [0.3, 1]}
events:
- {when: battery < 0.9, set: {scene.nexus:temperature: 30}}
checks:
  battery_above: 0.5
start: [0, 0, 2]
"""
CHARGE = "/quad/airframe/battery.nexus:charge"


def rows(folder, name="flights.csv"):
    with (folder / name).open(newline="") as file:
        return list(csv.DictReader(file))


def outputs(folder):
    """The table, and the report but for its own place."""
    report = (folder / "report.html").read_text().replace(str(folder), "RUN")
    return (folder / "flights.csv").read_bytes(), report


class Page(HTMLParser):
    def __init__(self, folder):
        super().__init__()
        self.tags, self.attributes, self.text, self.commands, self._in_code = [], set(), "", [], False
        self.feed((folder / "report.html").read_text())

    def handle_starttag(self, tag, attrs):
        self.tags.append(tag)
        self.attributes |= {name for name, _ in attrs}
        if tag == "code":
            self._in_code = True
            self.commands.append("")

    def handle_endtag(self, tag):
        self._in_code &= tag != "code"

    def handle_data(self, data):
        self.text += data
        if self._in_code:
            self.commands[-1] += data


@pytest.fixture
def sweep(nexus, tmp_path):
    """Sweeps s.yaml, which holds PLANTED until a test writes another, into the folder of that name."""
    (tmp_path / "s.yaml").write_text(PLANTED)

    def run(name, worlds, *flags, code=0, **options):
        done = nexus("sweep", "s.yaml", "--worlds", worlds, "--run-dir", name, *flags, cwd=tmp_path, **options)
        assert done.returncode == code, done.stdout + done.stderr
        return done.stderr if code else tmp_path / name

    return run
