"""Version 1 to 2: a mark or marker, and the `withhold` control that followed it, become one."""

import json
from typing import Any

from painmon.session.store import Row


def upgrade(log: list[Row]) -> list[Row]:
    bodies = [json.loads(row.body) for row in log]
    marks: dict[int, dict[str, Any]] = {}
    upgraded: list[tuple[Row, dict[str, Any] | None]] = []
    sample = markers = 0
    for row, body in zip(log, bodies, strict=True):
        sample = body["sample"] if row.kind == "control" else sample
        if row.kind in ("mark", "marker"):
            markers += row.kind == "marker"
            fields = body.pop("event") | body if row.kind == "mark" else body | {"key": -markers}
            fields.pop("time_s", None)
            # Only withholding was stamped. Any other mark is given with the control before it.
            control = {"time_s": row.time_s, "sample": sample, "name": "mark", "fields": fields}
            marks[fields["key"]] = control
            upgraded.append((row, control))
        elif row.kind != "control" or body["name"] != "withhold":
            upgraded.append((row, None))
        elif control := marks.get(body["fields"]["key"], {}):
            control["sample"], fields = sample, control["fields"]
            fields.setdefault("withhold_s", body["fields"]["until_s"] - fields["onset_s"])
    return [
        row._replace(kind="control", body=json.dumps(control).encode()) if control else row
        for row, control in upgraded
    ]
