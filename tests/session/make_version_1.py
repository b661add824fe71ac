"""Write the fixture `version_1.painmon`: python -m tests.session.make_version_1

The fixture stands for the files that users already have. Once version 1 is released, a test that
fails on it calls for a change to the reader, not for a new fixture.
"""

from pathlib import Path

from tests.session import cases

PATH = Path(__file__).with_name("version_1.painmon")

if __name__ == "__main__":
    PATH.unlink(missing_ok=True)
    cases.record_eventful(PATH, rate_hz=5.0)
