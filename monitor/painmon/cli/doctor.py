"""`painmon doctor`."""

from typer import Exit


def command() -> None:
    """Check this computer's LSL, Qt, sound, disk and speed. Exit 1 if it cannot monitor."""
    from painmon.cli.checks import check_disk, check_lsl, check_speed
    from painmon.display.doctor import check_qt, check_sound
    from painmon.live.check import Grade

    checks = {
        "LSL": check_lsl,
        "Qt": check_qt,
        "Sound": check_sound,
        "Disk": check_disk,
        "Speed": check_speed,
    }
    failed = False
    for name, check in checks.items():
        verdict, text, remedy = check()
        print(f"{name:<7}{verdict:<9}{text}", flush=True)
        if remedy:
            print(f"{'':<16}{remedy}", flush=True)
        failed |= verdict is Grade.FAILED
    raise Exit(int(failed))
