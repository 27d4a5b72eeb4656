"""Write the best match of each identity in the unlabelled videos, for the report."""

from dataclasses import dataclass
from pathlib import Path

from facereel.jobs.manifest import JobManifest
from facereel.storage.atomic import write_text


@dataclass(frozen=True, kw_only=True)
class MatchPageJob:
    matches: Path
    title: str
    show_names: bool

    def run(self, manifest: JobManifest) -> None:
        from facereel.reporting.matches import read_best_matches, render_matches_page

        page = render_matches_page(
            read_best_matches(self.matches), self.title, show_names=self.show_names
        )
        write_text(manifest.output_path, page)
