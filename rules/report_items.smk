# Mark outputs for snakemake --report.

REPORT_LABELS = {
    "verification": "Verification table",
    "identification": "Identification table",
    "curves": "Curves: {view}, {format}",
    "cmc": "Curves: {view}, {format}",
    "detection": "Detection rates",
    "provenance": "Versions, settings and data",
    "faces": "Faces: {view}",
    "matches": "Matches: {method}",
}


def get_report_category(wildcards):
    """Snakemake calls this only when it writes a report, which it would do with outdated files."""
    if outdated_targets:
        sys.exit(
            f"facereel: {min(outdated_targets)} was not made from this config and data. "
            "Run the same command without --report first."
        )
    return wildcards.dataset + wildcards.get("protocol", "")


def add_to_report(path, kind):
    """Return the output `path`, marked for the report with the label and caption of `kind`."""

    def get_labels(wildcards):
        values = {name: value.lstrip("_/") for name, value in wildcards.items()}
        return {"Result": REPORT_LABELS[kind].format(**values)}

    caption = f"{WORKFLOW_DIRECTORY}/rules/captions/{kind}.rst"
    return report(path, caption=caption, category=get_report_category, labels=get_labels)
