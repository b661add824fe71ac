"""The frozen program, which also starts painmon's child processes in place of Python."""

import multiprocessing
import os
import runpy
import sys

_LOKY = "joblib.externals.loky.backend."


def _serve_joblib() -> None:
    """Obey the `python -m` and `python -c` with which joblib starts its workers and tracker."""
    match sys.argv[1:]:
        case ["-m", module, *arguments] if module.startswith(_LOKY):
            sys.argv[1:] = arguments
            runpy.run_module(module, run_name="__main__")
            sys.exit()
        case [*_, "-c", code] if code.startswith(f"from {_LOKY}"):
            exec(code)
            sys.exit()


if __name__ == "__main__":
    if sys.platform == "win32":  # joblib cannot start frozen workers there.
        os.environ["JOBLIB_MULTIPROCESSING"] = "0"
    else:  # The browser that shows a report must load the system's libraries, not ours.
        os.environ["LD_LIBRARY_PATH"] = os.environ.pop("LD_LIBRARY_PATH_ORIG", "")
        os.environ["PYINSTALLER_RESET_ENVIRONMENT"] = "1"
    multiprocessing.freeze_support()
    _serve_joblib()

    from painmon.cli.main import main

    main()
