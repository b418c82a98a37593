"""Finding each request's predecessor: the steps in `queries/chains/`, surest evidence first."""

from cachecost.store.database import Database

# Exact counts; then a cache that rounds a little; then one that rounds to blocks of up to 2,304 tokens.
_READ_STEPS = {1: "readers", 128: "readers", 1152: "block_readers"}
# All that one conversation's links take from unrelated conversations. A cluster pools these rows.
POOLED = ("chains/scope_lifetimes", "chains/opening_reads")


def chain(database: Database) -> None:
    """Define `turns`, `links` and `repayments` over all requests, whatever the window."""
    line_up(database, on_disk=bool(database.memory_limit))
    for query in POOLED:
        database.view(query)
    link(database)


def line_up(database: Database, *, on_disk: bool = False) -> None:
    """Define `turns` and `own_scopes`."""
    database.define("scope_of")
    (database.file if on_disk else database.table)("chains/turns")
    database.table("chains/own_scopes")


def link(database: Database) -> None:
    """Define `links` and `repayments`, from `turns`, `own_scopes` and the `POOLED` rows."""
    database.define("is_side_call", "needed_sibling", "gap_seconds")
    database.table("chains/scopes")
    database.table("chains/named_links", "found_links")
    database.view("chains/links")
    database.execute("create view loose_turns as from turns")
    database.view("chains/unlinked")
    (left,) = database.rows("chains/left_to_link")
    if left["few"]:
        # Or every step would go through all turns to find them.
        database.execute("create table few_turns as from unlinked")
        database.execute("create or replace view loose_turns as from few_turns")
    for step, readers in _READ_STEPS.items():
        if left[readers]:
            database.append("chains/read_links", "found_links", step=step)
    if left["in_conversations"]:
        database.append("chains/grown_links", "found_links")
        database.append("chains/resumed_links", "found_links")
    if left["anonymous"]:
        _infer(database)
    database.table("chains/repayments")


def _infer(database: Database) -> None:
    """Link the misses among requests that have no conversation id."""
    database.table("chains/run_ends")
    database.view("chains/trial_questions", "questions")
    database.table("chains/guesses")
    database.table("chains/trusted_guesses")
    database.view("chains/trusted_questions", "questions")
    database.table("chains/guesses")
    database.append("chains/guessed_links", "found_links")
    database.append("chains/front_links", "found_links")


def find_roots(database: Database) -> None:
    """Define `roots`: for each request with no conversation id, the first request of its chain."""
    database.table("chains/roots")
    moved = True
    while moved:
        database.table("chains/nearer_roots", "roots")
        moved = bool(database.fetch("from roots where moved limit 1"))
