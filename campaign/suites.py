"""Load the suite that params.yaml names, in whichever format it is."""

from pathlib import Path

from twentyfold.errors import BadInput
from twentyfold.suite import Suite, SuiteSettings

_THINKINGBOX_DATA = "https://github.com/microsoft/thinkingbox-data"


class MissingSuite(BadInput):
    """The folder that `suite.path` names is not there."""


def where_to_get(release: str | None, commit: str | None, path: str) -> str:
    """How to come by a suite that is a repository of its own."""
    named = [f"release {release}"] * bool(release) + [f"commit {commit}"] * bool(commit)
    at = f" at {', '.join(named)}" if named else ""
    if not _is_thinkingbox(release, path):
        return f"Clone the suite's repository{at} into {path}."
    return (
        f"ThinkingBox-Bench is a checkout of your own: clone {_THINKINGBOX_DATA}{at} into {path}, "
        "and install its servers as docs/thinkingbox.md says."
    )


def _is_thinkingbox(release: str | None, path: str) -> bool:
    return "thinkingbox" in f"{release} {Path(path).name}".lower()


def load_suite(settings: SuiteSettings, workspace: Path) -> Suite:
    from twentyfold.tasks import thinkingbox

    folder = workspace / Path(settings.path).expanduser()
    if settings.path != "builtin":
        if not folder.is_dir():
            way_out = "Name a suite's folder, or `builtin`."
            if settings.release or _is_thinkingbox(None, settings.path):
                way_out = where_to_get(settings.release, None, settings.path)
            raise MissingSuite(
                f"suite.path: there is no folder {settings.path} (looked in {workspace}). {way_out}"
            )
        if thinkingbox.is_suite(folder):
            return thinkingbox.ThinkingBoxSuite(folder, settings, workspace)
    if settings.framework:
        raise BadInput(
            f"suite.framework: {settings.path} is not a ThinkingBox suite. Remove this setting."
        )
    from twentyfold.tasks import native

    if settings.path != "builtin" and not native.is_suite(folder):
        raise BadInput(
            f"suite.path: {settings.path} holds neither a domain.yaml nor dataset/test_case. "
            "Name a suite's folder, or write one with `twentyfold init --suite NAME`."
        )
    return native.load(settings, workspace)
