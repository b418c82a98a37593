"""The views in `queries/models/`, each with the macros that queries over it need."""

from cachecost.store.database import Database


def define_priced(database: Database) -> None:
    """Over `requests` and `rates`."""
    database.define("usd", "repaid_usd")
    database.view("models/priced_requests")


def define_explained(database: Database) -> None:
    """Over `labelled_requests` and `repayments`."""
    database.view("models/explained_requests")
    database.view("open/misses")
    database.define("pattern_sum")
    database.view("misses/pattern_limits")


def define_conversations(database: Database) -> None:
    """Over `explained_requests`, `turns` and `roots`."""
    database.view("models/conversation_requests")


def define_judged(database: Database) -> None:
    """Over `conversation_requests` and `links`."""
    database.define("segments_of", "signal_sum")
    database.view("models/judged_requests")
