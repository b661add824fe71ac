"""The tables of docs/validation.md, from `painmon simulate` and `painmon evaluate`.

Words after the command keep only the cohorts whose names hold one of them. Those on real
recordings need PAINMON_TEST_DATA.
"""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

SEED = 7301
SIMULATED = {
    "0.3 µM, brief": "--response 0.3",
    "0.3 µM, surgery": "--response 0.3 --surgery",
    "0.3 µM, surgery, disturbed": "--response 0.3 --surgery --vasopressor bolus --disturbances",
    "Published size, brief": "",
    "Published size, surgery": "--surgery",
    "HbO rises by 0.6 µM": "--response -0.6",
    "Scalp and heart only": "--response 0",
    "No response": "--preset null",
}
REAL = {
    "Real noise, 0.3 µM, brief": "--response 0.3",
    "Real noise, 0.3 µM, surgery": "--response 0.3 --surgery",
    "Real noise, 0.1 µM, brief": "--response 0.1",
}
WITH_CONTROLS = ("0.3 µM, brief", "Real noise, 0.3 µM, brief")


def painmon(*arguments):
    command = [sys.executable, "-m", "painmon", *map(str, arguments)]
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)


def measure(name, options):
    with tempfile.TemporaryDirectory() as folder:
        cohort, out = Path(folder, "cohort"), Path(folder, "out")
        painmon("simulate", "--out", cohort, "--seed", SEED, *options)
        quick = [] if name in WITH_CONTROLS else ["--quick"]
        painmon("evaluate", cohort, "--model", "pretrained", "--out", out, *quick)
        results = json.loads((out / "results.json").read_text(encoding="utf-8"))
    for condition, scores in results["detection"].items():
        own, matched = scores["at_threshold"], scores["at_rate"]
        figures = {
            "AUC": (scores["auc"], ".2f"),
            "ongoing": (scores["ongoing_auc"], ".2f"),
            "found": (own["found"], ".0%"),
            "false/h": (own["false_alerts_per_hour"], ".1f"),
            "matched": (matched["found"], ".0%"),
            "delay": (matched["delay_s"], ".0f"),
            "armed": (scores["armed_share"], ".0%"),
            "valid": (scores["valid_share"], ".1%"),
            "against innocuous": (scores["noxious_against_other_auc"], ".2f"),
        }
        cells = (
            f"{what} {figure['value']:{form}} ({figure['low']:{form}}-{figure['high']:{form}})"
            for what, (figure, form) in figures.items()
            if figure and figure["low"] is not None
        )
        sizes = f"{scores['events']} events, {scores['quiet_hours']:.1f} quiet h"
        print(name, condition, sizes, *cells, sep=" | ", flush=True)


def main(words):
    cohorts = {name: f"--visits 1 --minutes 30 {own}".split() for name, own in SIMULATED.items()}
    if data := os.environ.get("PAINMON_TEST_DATA"):
        real = ["--background", Path(data, "frontal"), "--channels", "all", "--copies", 8]
        cohorts |= {name: [*real, *own.split()] for name, own in REAL.items()}
    for name, options in cohorts.items():
        if not words or any(word in name for word in words):
            measure(name, options)


if __name__ == "__main__":
    main(sys.argv[1:])
