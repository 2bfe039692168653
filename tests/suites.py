"""Suite files for tests, and their reports."""

import csv
import json
from pathlib import Path

from writers import writer


def write(*players, **keys):
    def value(each):
        if isinstance(each, dict):
            return "{" + ", ".join(f"{key} = {value(v)}" for key, v in each.items()) + "}"
        return f"[{', '.join(map(value, each))}]" if isinstance(each, tuple) else json.dumps(each)

    keys = {"players": players, "seeds": "0-1", "clock": "paused", "views": "routes"} | keys
    Path("s.toml").write_text("\n".join(f"{key} = {value(each)}" for key, each in keys.items()))


def named(server, name, **more):
    return {"player": server.url, "name": name} | more


def priced(request):
    return writer()(request) | {"usage": {"cost": 0.01}}


def report(folder="out"):
    """Returns the CSV's rows, by the name of their folder or file."""
    with Path(folder, "report.csv").open(encoding="utf-8-sig") as file:
        return {Path(row["run"]).name: row for row in csv.DictReader(file)}
