"""Load the suite that params.yaml names, in whichever format it is."""

from pathlib import Path

from twentyfold.errors import BadInput
from twentyfold.suite import Suite, SuiteSettings


def load_suite(settings: SuiteSettings, workspace: Path) -> Suite:
    from twentyfold.tasks import thinkingbox

    folder = workspace / Path(settings.path).expanduser()
    if settings.path != "builtin":
        if not folder.is_dir():
            raise BadInput(
                f"suite.path: there is no folder {settings.path} (looked in {workspace}). "
                "Name a suite's folder, or `builtin`."
            )
        if thinkingbox.is_suite(folder):
            return thinkingbox.ThinkingBoxSuite(folder, settings, workspace)
    from twentyfold.tasks import native

    if settings.path != "builtin" and not native.is_suite(folder):
        raise BadInput(
            f"suite.path: {settings.path} holds neither a domain.yaml nor dataset/test_case. "
            "Name a suite's folder, or write one with `twentyfold init --suite NAME`."
        )
    return native.load(settings, workspace)
