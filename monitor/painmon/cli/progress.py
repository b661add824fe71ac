"""Progress for long commands, on stderr."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager


@contextmanager
def show_progress() -> Iterator[Callable[[str, int, int], None]]:
    """Yield `progress(step, done, total)`: a bar per step, or a line per step in a log."""
    from rich.console import Console
    from rich.markup import escape
    from rich.progress import Progress, TaskID

    console = Console(stderr=True)
    tasks: dict[str, TaskID] = {}
    with Progress(console=console, transient=True, disable=not console.is_terminal) as bars:

        def progress(step: str, done: int, total: int) -> None:
            if step not in tasks:
                tasks[step] = bars.add_task(escape(step), total=total)
                if not console.is_terminal:
                    console.print(f"{step}...", markup=False)
            bars.update(tasks[step], completed=done, total=total)

        yield progress
