"""`python -m tests.benchmarks [NAME...] [--large]` runs the benchmarks, each in its own process."""

import os
import subprocess
import sys
from pathlib import Path

HERE = Path(__file__).parent

flags = [word for word in sys.argv[1:] if word.startswith("--")]
names = [word for word in sys.argv[1:] if word not in flags]
environment = os.environ | {
    "LSLAPICFG": str(HERE.parent / "loopback.cfg"),
    "OPENBLAS_NUM_THREADS": "1",  # as the commands set it
}
failed = False
for name in names or sorted(path.stem.removeprefix("bench_") for path in HERE.glob("bench_*.py")):
    print(f"\n== {name}", flush=True)
    command = [
        sys.executable,
        "-m",
        f"tests.benchmarks.bench_{name}",
        *flags * (name in ("commands", "trial")),
    ]
    failed |= subprocess.run(command, env=environment, check=False).returncode != 0
sys.exit(failed)
