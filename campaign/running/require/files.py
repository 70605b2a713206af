"""The files that `run` writes for a CI job. It is imported before the server starts."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from twentyfold.errors import BadInput, CheckFailed, TwentyfoldError
from twentyfold.secrets import redact

if TYPE_CHECKING:
    from twentyfold.campaign.running.require.outcome import RunOutcome


@dataclass(frozen=True)
class JobFiles:
    junit: Path | None
    summary: Path | None

    def clear(self) -> None:
        """Before any trial is paid for. A run that fails must not leave the last one's passes."""
        for flag, path in (("--junit", self.junit), ("--summary", self.summary)):
            try:
                if path:
                    path.parent.mkdir(parents=True, exist_ok=True)
                    path.write_bytes(b"")
            except OSError as error:
                raise BadInput(
                    f"{flag}: {path} cannot be written ({error.strerror}). Name another file."
                ) from None

    def write(self, outcome: "RunOutcome") -> None:
        from twentyfold.campaign.running.require.junit import junit
        from twentyfold.campaign.running.require.summary import summary
        from twentyfold.report.markdown import markdown

        if self.junit:
            self.junit.write_bytes(junit(outcome))
        if self.summary:
            self.summary.write_text(markdown(summary(outcome)), encoding="utf-8")

    def write_stop(self, error: TwentyfoldError) -> None:
        from twentyfold.campaign.running.require.junit import junit_of_a_stop
        from twentyfold.campaign.running.require.summary import summary_of_a_stop
        from twentyfold.report.markdown import markdown

        why = redact(str(error))
        if self.junit:
            self.junit.write_bytes(junit_of_a_stop(why, failed=isinstance(error, CheckFailed)))
        if self.summary:
            self.summary.write_text(markdown(summary_of_a_stop(why)), encoding="utf-8")
