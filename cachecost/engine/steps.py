"""What the SQL does not say by itself. All else follows from the names that each query reads."""

from functools import cache

from msgspec import Struct

from cachecost.engine.queries import query, query_files

# These have a row for each request. They are not stored, and run again within each query that reads them.
STREAMED = {
    *("live_rows", "history_rows", "held_rows", "placed_rows", "placed_pairs", "stored_and_live_rows", "valid_rows"),
    *("compared_rows", "distinct_requests", "counted_requests", "requests", "unread_rows", "selected_unread"),
    *("priced_requests", "filtered_requests", "anonymized_requests", "labelled_requests", "selected_requests"),
    *("explained_requests", "conversation_requests", "judged_requests", "reconciled_requests", "open_requests"),
    *("rated_requests", "blended_requests", "rated_replay", "blended_replay"),
    *("repayments", "no_body_links", "counted_links"),
    *("misses", "new_rows", "history_part", "by_request", "by_home", "screened_rows", "clean_rows"),
    *("unlinked", "inexact_turns", "unrounded_turns", "unmatched_turns", "trial_questions", "trusted_questions"),
    *("hit_links", "fresh_links", "no_scores"),
    *("settled_links", "sure_links", "known_links", "links", "changed", "warmed", "wrapped_up", "replay"),
    *("aged_requests", "led_requests", "traffic", "mended_traffic", "mended_rows", "with_pings", "first_line_roots"),
    *("without_restated", "trial_series", "running_series", "counter_steps", "differences", "kinded_rows"),
    *("request_routes", "request_triggers", "no_triggers"),
    *("no_links", "no_overlaps", "no_rows", "no_write_evidence", "no_lifetimes", "no_hours", "no_partial_sums"),
    *("sums", "billed_requests"),
}
# Under a memory limit this goes to a file, as a table would be written out again after each reading.
ON_DISK = {"turns"}

# On a cluster each partition runs these on its own requests, and their rows are put together. So they must be rows
# that can be summed or ranked again. One machine is one partition.
POOLED = {
    *("price_keys", "tag_names", "scope_lifetimes", "opening_reads", "loose_pointers", "joined_homes", "pause_sums"),
    *("guess_tallies", "long_edges"),
    *("cells", "large_reuse_counts", "cause_sums", "dearest_candidates", "pattern_sums", "write_hours"),
    *("event_signs", "trigger_sums"),
    *("day_causes", "best_effort_turns", "active_hours", "common_values", "value_counts"),
    *("signal_sums", "opening_sums", "traffic_sums", "hit_sums"),
}


class Reuse(Struct, frozen=True):
    """A file that runs under another name, `reading` other relations in place of those that it names."""

    file: str
    reading: dict[str, str] = {}
    parameters: dict[str, int] = {}


REUSED = {
    "trial_steps": Reuse("counter_steps", {"counted_rows": "trial_series"}),
    "running_steps": Reuse("counter_steps", {"counted_rows": "running_series"}),
    # Exact counts; then a cache that rounds a little; then one that rounds to blocks of up to 2,304 tokens.
    "exact_links": Reuse("read_links", {"readers_left": "loose_turns"}, {"step": 1}),
    "rounded_links": Reuse("read_links", {"readers_left": "inexact_turns"}, {"step": 128}),
    "block_links": Reuse("read_links", {"readers_left": "unrounded_turns"}, {"step": 1152}),
    "trial_guesses": Reuse("guesses", {"questions": "trial_questions"}),
    "final_guesses": Reuse("guesses", {"questions": "trusted_questions"}),
    "moved_rows": Reuse("equal_rows", {"compared_rows": "stored_and_live_rows"}),
    "moved_files": Reuse("restating_files", {"compared_rows": "stored_and_live_rows", "equal_rows": "moved_rows"}),
    "moved_sums": Reuse("partial_sums", {"compared_rows": "stored_and_live_rows", "equal_rows": "moved_rows"}),
    # A replay changes the requests' counts, and prices them as usual.
    "changed_keys": Reuse("price_keys", {"requests": "changed"}),
    "rated_replay": Reuse("rated_requests", {"requests": "with_pings", "rates": "replay_rates"}),
    "blended_replay": Reuse("blended_requests", {"rated_requests": "rated_replay"}),
    "replayed_requests": Reuse("priced_requests", {"blended_requests": "blended_replay"}),
    "line_roots": Reuse("roots", {"first_roots": "first_line_roots"}),
}

# name: (what it needs, the relation that stands for it otherwise). A need is a relation with rows, a true column of
# a relation's one row, or a true parameter.
SKIPPED = {
    "changed_fields": ("suspect_values", "no_rows"),
    "valid_rows": ("needed_steps.has_history", "live_rows"),
    "pairs": ("left_to_pair", "unchanged_pairs"),
    "equal_rows": ("needed_steps.may_overlap", "no_rows"),
    "file_overlaps": ("equal_rows", "no_overlaps"),
    "partial_sums": ("equal_rows", "no_partial_sums"),
    "distinct_requests": ("any_copies", "valid_rows"),
    "copy_facts": ("any_copies", "no_rows"),
    "remainders": ("needed_steps.has_sums", "no_rows"),
    "restated_sums": ("remainders", "no_rows"),
    "counted_requests": ("remainders", "distinct_requests"),
    "requests": ("needed_steps.has_gateway_sessions", "counted_requests"),
    "write_evidence": ("cache_kinds.hides_writes", "no_write_evidence"),
    "learned_lifetimes": ("cache_kinds.has_best_effort", "no_lifetimes"),
    "write_hours": ("cache_kinds.has_long_writes", "no_hours"),
    "blended_requests": ("media_rates", "rated_requests"),
    "blended_replay": ("media_rates", "rated_replay"),
    "body_links": ("partings", "no_body_links"),
    "links": ("body_links", "counted_links"),
    "anonymized_requests": ("$anonymized", "filtered_requests"),
    "request_triggers": ("any_events", "no_triggers"),
    "triggers": ("any_events", "no_rows"),
    "loose_turns": ("left_to_link.few", "unlinked"),
    "exact_links": ("left_to_link.readers", "no_links"),
    "rounded_links": ("left_to_link.readers", "no_links"),
    "block_links": ("left_to_link.block_readers", "no_links"),
    "stale_reads": ("left_to_link.best_effort_readers", "no_links"),
    "grown_links": ("left_to_link.in_conversations", "no_links"),
    "resumed_links": ("left_to_link.in_conversations", "no_links"),
    "handed_links": ("left_to_link.long_openings", "no_links"),
    "guess_scores": ("left_to_link.without_conversation", "no_scores"),
    "compacted_links": ("left_to_link.without_conversation", "no_links"),
    "guessed_links": ("left_to_link.without_conversation", "no_links"),
    "front_links": ("left_to_link.without_conversation", "no_links"),
    "led_requests": ("followers", "aged_requests"),
    "mended_traffic": ("$mends", "traffic"),
    "warmed": ("$sends_pings", "changed"),
    "wrapped_up": ("$cuts", "replay"),
    "with_pings": ("$sends_pings", "wrapped_up"),
}

# name: the relation that it reads. It runs again on its own result in that one's place, while any row has `moved`.
REPEATED = {"roots": "first_roots", "line_roots": "first_roots"}


def step(name: str) -> Reuse:
    return REUSED.get(name) or Reuse(name)


def is_query(name: str) -> bool:
    """Whether a name is a query's. Any other relation is given from outside."""
    return name in REUSED or name in query_files()


@cache
def reads(name: str) -> tuple[str, ...]:
    """All the relations that a name may need first."""
    if not is_query(name):
        return ()
    use = step(name)
    found = [use.reading.get(each, each) for each in query(use.file).reads]
    if name in SKIPPED:
        need, otherwise = SKIPPED[name]
        found += [otherwise] if need[0] == "$" else [otherwise, need.partition(".")[0]]
    return tuple(dict.fromkeys(found))


@cache
def depends_on(name: str) -> frozenset[str]:
    """The parameters and the given relations that a name rests on, however far down."""
    if not is_query(name):
        return frozenset([name])
    use, need = step(name), SKIPPED.get(name, ("",))[0]
    own = (query(use.file).parameters - use.parameters.keys()) | ({need[1:]} if need[:1] == "$" else set())
    return frozenset(own).union(*map(depends_on, reads(name)))
