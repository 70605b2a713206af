"""What must outlast a night: its name while it is unfinished, and what the month has cost."""

from collections.abc import Sequence
from contextlib import closing
from datetime import datetime
from decimal import Decimal
from itertools import chain, count
from zoneinfo import ZoneInfo

from twentyfold.campaign.nightly.settings import NightlySettings
from twentyfold.campaign.params import Params
from twentyfold.campaign.publishing.published import PREFIX, PublishedTag, tags
from twentyfold.campaign.workspace import Workspace
from twentyfold.git import Git
from twentyfold.schema import Record
from twentyfold.store.files import read_json, write_json
from twentyfold.store.spending import Spending

_FILE = "nightly.json"


class NightlyState(Record):
    format: int = 1
    unfinished: str | None = None
    """The campaign that the next night resumes."""
    month: str = ""
    """The start of its name, up to the month whose budget pays for it."""
    unpushed: list[str] = []
    """Tags whose data the remote has not taken yet."""

    @classmethod
    def of(cls, workspace: Workspace) -> "NightlyState":
        path = workspace.state / _FILE
        return read_json(path, cls) if path.exists() else cls()

    def save(self, workspace: Workspace) -> None:
        write_json(workspace.state / _FILE, self)

    def begin(self, workspace: Workspace, settings: NightlySettings) -> str:
        """The unfinished night's name, or else a new one. A day's later nights are numbered."""
        if self.unfinished is None:
            self.month, day = f"{settings.name}-{_now(settings):%Y-%m %d}".split()
            dated = f"{self.month}-{day}"
            names = chain([dated], (f"{dated}-{number}" for number in count(2)))
            git = Git(workspace.root)
            self.unfinished = next(n for n in names if not git.commit_of(f"refs/tags/{PREFIX}{n}"))
            self.save(workspace)
        return self.unfinished


def _now(settings: NightlySettings) -> datetime:
    return datetime.now(ZoneInfo(settings.timezone))


def earlier_nights(workspace: Workspace, settings: NightlySettings) -> list[PublishedTag]:
    start = f"{PREFIX}{settings.name}-"
    return [
        tag
        for tag in tags(workspace.root)
        if tag.night and tag.name.startswith(start) and tag.name[len(start) :][:4].isdigit()
    ]


def spent(workspace: Workspace, params: Params, name: str, *, prefix: bool = False) -> Decimal:
    with closing(workspace.journal(params)) as journal:
        return Spending(journal, name).spent(prefix=prefix)


def budget_for(
    workspace: Workspace, params: Params, month: str, earlier: Sequence[PublishedTag]
) -> Decimal | None:
    """The most that the campaign in `params` may cost: `budget_usd`, or what the month has left."""
    monthly = params.nightly.monthly_budget_usd
    if monthly is None:
        return params.budget_usd
    # A fresh clone has the tags and no journal; after pruning it is the other way round.
    nights = [tag.night for tag in earlier if tag.night and tag.night.campaign.startswith(month)]
    by_tags = sum((night.spent_usd for night in nights), Decimal(0))
    own = spent(workspace, params, params.campaign)
    by_journal = spent(workspace, params, month, prefix=True) - own
    left = max(Decimal(0), monthly - max(by_tags, by_journal))
    return left if params.budget_usd is None else min(left, params.budget_usd)
