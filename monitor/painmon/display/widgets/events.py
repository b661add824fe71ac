"""Marking events with one touch, and correcting them afterwards."""

from dataclasses import replace
from functools import partial

from PySide6.QtWidgets import QWidget

from painmon.display.kit.controls import Button, Picker, Stepper, column, label, panel, row, sized
from painmon.display.kit.keyboard import text_field, type_text, with_keyboard
from painmon.display.kit.sheet import Sheet
from painmon.display.kit.words import DOT, clock, sentence
from painmon.display.widgets.trend_plot import event_name
from painmon.engine.marks import NOTE, ONE_TOUCH, Mark
from painmon.live.runner import LiveCase

_KINDS = (*ONE_TOUCH, NOTE)
_SHIFTS_S = {
    "\N{MINUS SIGN}5 min": -300,
    "\N{MINUS SIGN}1 min": -60,
    "\N{MINUS SIGN}10 s": -10,
    "+10 s": 10,
    "+1 min": 60,
}


class EventBar(QWidget):
    """A button for each kind of event."""

    def __init__(self, case: LiveCase) -> None:
        super().__init__()

        def mark(kind: str) -> None:
            case.send(Mark(case.snapshot().time_s, kind))

        def note() -> None:
            # A note belongs to the moment of the touch, however long it takes to type.
            began_s = case.snapshot().time_s

            def done(text: str) -> None:
                if text:
                    case.send(Mark(began_s, NOTE, note=text))

            type_text(self, "Note (never the patient's name)", done)

        buttons = [
            *(
                Button(sentence(kind), partial(mark, kind), key=str(number))
                for number, kind in enumerate(ONE_TOUCH, 1)
            ),
            Button("Note\N{HORIZONTAL ELLIPSIS}", note, key="N"),
            Button("Edit events", lambda: EventEditor(self, case), key="E"),
        ]
        self.setLayout(row(*((button, 1) for button in buttons)))


class EventEditor(Sheet):
    """The marked events, newest first, and the time, kind and note of the chosen one."""

    def __init__(self, origin: QWidget, case: LiveCase) -> None:
        events = Picker[Mark]("Events")
        when = label(role="lead")
        kind = Stepper("Kind", lambda step: self._change_kind(step), width=150)
        withheld = Stepper("Number withheld for", lambda step: self._withhold(step), width=150)
        note = text_field("Note", hint="Note")
        shifts = row(
            *((Button(t, partial(self._shift, s)), 1) for t, s in _SHIFTS_S.items()), gap=4
        )
        actions = row(
            (Button("Remove event", lambda: self._finish(remove=True)), 1),
            (Button("Save", lambda: self._finish(remove=False), "primary"), 1),
        )
        form = panel(column(when, shifts, kind, withheld, with_keyboard(note), None, actions), "")
        listing = column((sized(events, 380), 1), Button("Close", lambda: self.dismiss()))
        super().__init__(origin, "Events", row(listing, (form, 1), gap=22), width=1040)
        self._case, self._withhold_s = case, case.snapshot().withhold_s
        self._when, self._kind, self._withheld, self._note = when, kind, withheld, note
        marked = [event for event in reversed(case.snapshot().events) if event.editable]
        events.fill(
            [(f"{clock(e.onset_s)}{DOT}{event_name(e)}", e) for e in marked], "None marked yet"
        )
        events.currentRowChanged.connect(lambda index: self._choose(marked[index]))
        last_marked = max(range(len(marked)), key=lambda index: marked[index].key, default=0)
        events.setCurrentRow(last_marked)
        events.setFocus()
        note.returnPressed.connect(lambda: self._finish(remove=False))
        if not marked:
            form.setEnabled(False)

    def _choose(self, event: Mark) -> None:
        self._note.setText(event.note)
        self._edit(event)

    def _edit(self, draft: Mark) -> None:
        self._draft = draft
        ago_s = self._case.snapshot().time_s - draft.onset_s
        self._when.setText(f"At {clock(draft.onset_s)}, which is {clock(ago_s)} ago")
        self._kind.value.setText(sentence(draft.label))
        self._withheld.value.setText(f"{(draft.withhold_s or 0) / 60:.0f} min")

    def _shift(self, by_s: float) -> None:
        time_s = min(max(self._draft.onset_s + by_s, 0), self._case.snapshot().time_s)
        self._edit(replace(self._draft, onset_s=time_s))

    def _change_kind(self, step: int) -> None:
        index = _KINDS.index(self._draft.label) if self._draft.label in _KINDS else 0
        kind = _KINDS[(index + step) % len(_KINDS)]
        self._edit(replace(self._draft, label=kind, withhold_s=self._withhold_s.get(kind, 0.0)))

    def _withhold(self, step: int) -> None:
        self._edit(
            replace(self._draft, withhold_s=max((self._draft.withhold_s or 0) + 60 * step, 0))
        )

    def _finish(self, remove: bool) -> None:
        self._case.send(replace(self._draft, note=self._note.text().strip(), removed=remove))
        self.dismiss()
