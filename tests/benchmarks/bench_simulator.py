"""The simulator's speed, in CPU time: `python -m tests.benchmarks.bench_simulator`."""

from itertools import islice
from time import process_time

from painmon_devices.simulator import Simulator, make_patient
from painmon_devices.simulator.cohort import simulate_cohort
from painmon_devices.simulator.protocols import theatre_events


def main():
    start = process_time()
    cohort = simulate_cohort()
    hours = sum(p.run(*run).duration_s for p in cohort for run in p.schedule) / 3600
    print(f"Default cohort, {hours:.0f} h: {process_time() - start:.1f} s (target: under 10 s)")

    start = process_time()
    chunks = Simulator(make_patient(), theatre_events()).chunks(25)
    hours = sum(1 for _ in islice(chunks, 12 * 3600)) / 3600
    print(f"{hours:.0f} h in 1 s chunks: {process_time() - start:.1f} s (target: under 10 s)")


if __name__ == "__main__":
    main()
