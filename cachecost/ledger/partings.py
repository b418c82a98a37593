"""The `partings` table: what the request bodies show of each prompt beside its predecessor's."""

from cachecost.engine.graph import Given, Graph
from cachecost.ledger.options import LedgerOptions
from cachecost.records import StagedFile

FORMATS_WITH_BODIES = ("responses", "bedrock-log", "litellm")
COLUMNS = (
    dict.fromkeys(("source", "previous_source", "block"), "varchar")
    | dict.fromkeys(("line", "previous_line", "size", "marked_size", "kept_size", "entry_size"), "bigint")
    | dict.fromkeys(("continues", "changed", "shortened", "out_of_reach", "marks_ignored"), "boolean")
)


def partings_from(files: list[StagedFile], options: LedgerOptions) -> Given:
    """The bodies are read when a query first needs them, and only in the formats that can hold any."""

    def load(graph: Graph) -> str:
        logs, rows = [each.file for each in files if each.format in FORMATS_WITH_BODIES], []
        if logs:
            from cachecost.ledger.body_sizes import partings

            rows = partings(logs, options, graph.database.folder)
        return graph.database.load(COLUMNS, rows)

    return {"partings": load}
