"""The audit of an agent. Its answers depend on its memory, so only whole games can test it."""

import shutil
from contextlib import nullcontext
from pathlib import Path

from pacbench._util import options
from pacbench._util.files import write_file
from pacbench.jobs.asking.job import Job
from pacbench.jobs.auditing.claims import speed_of
from pacbench.jobs.auditing.fresh_games import beside, fresh_seeds, play_fresh
from pacbench.jobs.auditing.keeping import FreshOutput
from pacbench.jobs.auditing.plan import Plan
from pacbench.jobs.auditing.verdict import Audit
from pacbench.jobs.recording.output import Credits, Output
from pacbench.jobs.recording.recorder import Recorder


class _UnkeptOutput(Output):
    """Its games lie among the user's own files until there is a verdict."""

    def __init__(self, folder: Path, plan: Plan) -> None:
        stored = next(folder.glob("drawn-with-*"), None)
        self.seed = int(stored.name.rpartition("-")[2]) if stored else plan.drawn_seed()
        recorded = {game.seed for game in plan.games}
        super().__init__(folder, fresh_seeds(plan.fresh, recorded, self.seed), Credits())

    def write_manifest(self) -> None:
        write_file(self.folder / f"drawn-with-{self.seed}", b"")

    def how_to_start_again(self) -> str:
        return f"To start the audit again, delete that folder, and run the same {options.job()}"


async def audit_an_agent(plan: Plan, job: Job, folder: Path, kept: FreshOutput | None) -> Audit:
    """The caller has opened `kept`."""
    unkept = _UnkeptOutput(folder, plan)
    with nullcontext() if kept else unkept.opened():
        recorder = Recorder(kept or unkept, plan.settings._replace(player=job.session.info), job)
        with job.running(recorder.what_is_kept, recorder.what_is_lost):
            async with job.session:
                await job.warm_up(recorder.run.settings)
                await recorder.resume()
                if kept:
                    games = await play_fresh(recorder, kept, plan, job)
                else:
                    await recorder.play()
                    games = beside(list(recorder.run.games.values()), plan.games)
    shutil.rmtree(folder, ignore_errors=True)
    speeds = speed_of(games.fresh), speed_of(games.recorded)
    return Audit(unkept.seed, None, *speeds, None, None, job.session.via, games)
