"""DVC's view of the stages: which are stale, and recording the ones that ran."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from twentyfold.campaign.results.publishing.storage import dvc_repo
from twentyfold.errors import BadInput, TwentyfoldError


class DvcStages:
    def __init__(self, root: Path) -> None:
        self._root = root
        for name in ("dvc.yaml", ".dvc"):
            if not (root / name).exists():
                raise BadInput(f"{root} has no {name}. Run `twentyfold init {root}` to add it.")

    def stale(self, *stages: str) -> list[str]:
        """`pin` always runs, and counts here only if its files are not the recorded ones."""
        with self._loaded(stages) as loaded:
            changes = [stage.status().get(stage.addressing, []) for stage in loaded]
        found = zip(stages, changes, strict=True)
        return [stage for stage, changed in found if changed not in ([], ["always changed"])]

    def record(self, *stages: str) -> None:
        """As `dvc commit --force` does, which would read and write dvc.lock for each stage."""
        with self._loaded(stages) as loaded:
            for stage in loaded:
                stage.save()
                stage.commit(relink=False)
            loaded[0].dvcfile.dump_stages(loaded, update_pipeline=False)

    @contextmanager
    def recording(self) -> Iterator[list[str]]:
        """The stages put in this list are recorded at the end, also if a later one fails."""
        done: list[str] = []
        try:
            yield done
        finally:
            if done:
                self.record(*done)

    @contextmanager
    def _loaded(self, stages: Sequence[str]) -> Iterator[list[Any]]:
        with dvc_repo(self._root) as repo:
            from dvc.dvcfile import load_file
            from dvc.repo import lock_repo

            with lock_repo(repo):
                known = load_file(repo, str(Path.cwd() / "dvc.yaml")).stages
                yield [known[stage] for stage in stages]

    def pull(self, model: str) -> None:
        """Try to fetch a model's trials and the judge's replies, over the files that are there."""
        with suppress(TwentyfoldError), dvc_repo(self._root) as repo:
            repo.pull(
                targets=[self._target(f"{stage}@{model}") for stage in ("trials", "judge")],
                force=True,
            )

    def _target(self, stage: str) -> str:
        return f"{self._root / 'dvc.yaml'}:{stage}"
