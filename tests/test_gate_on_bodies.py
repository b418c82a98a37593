"""`check` on synthetic requests with no responses, against a baseline of the same script."""

import json
from datetime import datetime, timedelta
from pathlib import Path

import pytest
from support import FIXTURES

from cachecost.simulator.pairs import answered, conversations, prose, tool, write_pairs

RULES = f"## Rules\n{prose(1500, 'rules')}\n"
MARK = ', "cache_control": {"type": "ephemeral"}'
START = datetime.fromisoformat("2026-09-20T09:00:00+00:00")
SECOND_CHAT = START + timedelta(seconds=9.5 * 40)


def script(*changes, system=lambda time: RULES, gap=40.0, words=90):
    """Two conversations of ten turns. Each change is given a request and its turn."""
    for number, pair in enumerate(conversations(lambda *_: [""], 2, 10, message_words=words)):
        time = START + timedelta(seconds=gap * number)
        request = json.loads(json.dumps(pair["request"])) | {"tools": [tool("find"), tool("book")]}
        request["system"][0]["text"] = system(time)
        for change in changes:
            request = change(request, number % 10)
        yield pair | {"timestamp": time.isoformat(), "request": request}


def no_marks(request, turn):
    return json.loads(json.dumps(request).replace(MARK, ""))


def no_mark_on_history(request, turn):
    return request | {"messages": no_marks(request["messages"], turn)}


def an_hour(request, turn):
    return json.loads(json.dumps(request).replace('"ephemeral"', '"ephemeral", "ttl": "1h"'))


def window(request, turn):
    return request | {"messages": request["messages"][-7:]}


def rewritten(request, turn):
    for message in request["messages"][1:-2:2]:
        message["content"][0]["text"] = "(left out)"
    return request


def effort(request, turn):
    return request | {"output_config": {"effort": ("low", "high")[turn % 2]}}


def wrap_up(request, turn):
    summary = {"role": "user", "content": "In short, all is well."}
    return request | {"messages": [summary, *request["messages"][11:]]} if turn >= 7 else request


def openai(request, turn):
    messages = [{"role": "system", "content": request["system"][0]["text"]}, *no_marks(request["messages"], turn)]
    return {"model": "gpt-5.4", "messages": messages}


def entries_at_ends(request, turn):
    return openai(request, turn) | {"model": "gpt-5.6-sol"}


def developers_note(request, turn):
    return request | {"messages": [*request["messages"], {"role": "developer", "content": f"Turn {turn}"}]}


def new_key(request, turn):
    return request | {"prompt_cache_key": str(turn)}


def hour_last(request, turn):
    return request | {"messages": an_hour(request["messages"], turn)}


def released(before, after):
    return script(system=lambda time: f"{after if time.minute > 2 else before}\n{RULES}")


def clocked(form, heading="Now"):
    return lambda time: f"## {heading}\n{time:{form}}\n{RULES}"


@pytest.fixture
def gate(cli):
    def run(before, after):
        assert cli("check", write_pairs(before, Path("before.jsonl")), "--save-baseline", "base.json").code == 0
        assert "Rules" not in Path("base.json").read_text()
        return cli("check", write_pairs(after, Path("after.jsonl")), "--baseline", "base.json", "--json").json

    return run


@pytest.mark.parametrize(
    ("before", "after", "cause", "words"),
    [
        (script(), script(no_marks), "not_cached", "no cache mark"),
        (script(), script(no_mark_on_history), "not_cached", "No cache mark closes"),
        (script(an_hour, gap=600), script(gap=600), "expired", "60 minutes"),
        (script(an_hour, gap=0.1), script(gap=0.1), "expired", "no pauses"),
        (script(), script(window), "prefix_changed", "sliding window"),
        (script(openai), script(window, openai), "prefix_changed", "sliding window"),
        (script(entries_at_ends), script(window, entries_at_ends), "prefix_changed", "sliding window"),
        (script(), script(hour_last), "not_cached", "provider refuses"),
        (script(), script(system=lambda time: f"Chat a1b2c3d{time > SECOND_CHAT:d}\n{RULES}"), "prefix_changed", ""),
        (script(), script(rewritten), "prefix_changed", "rewritten"),
        (script(), script(effort), "prefix_changed", "setting"),
        (script(openai), script(openai, new_key), "prefix_changed", "cache key"),
        (script(gap=0.1), script(system=clocked("%H:%M:%S"), gap=0.1), "prefix_changed", "clock"),
        (script(gap=0.1), script(system=clocked("%Y-%m-%d %H:%M"), gap=0.1), "prefix_changed", "too quick"),
    ],
)
def test_fault_fails_and_is_named(gate, before, after, cause, words):
    result = gate(before, after)
    (finding,) = result["findings"]
    assert (result["verdict"], finding["cause"]) == ("fail", cause) and words in finding["message"]


PASSES = {
    "new wording": (script(), script(system=lambda time: f"## Rules\n{prose(1700, 'new')}")),
    "a release during the run": (script(), script(system=lambda time: f"{'Be kind.' * (time.minute > 2)}{RULES}")),
    "a release that changes a number": (script(), released("Refunds take 30 days.", "Refunds take 14 days.")),
    "a release that changes a date": (script(), released("Terms of 2026-03-01", "Terms of 2026-09-20")),
    "a release that changes its own id": (script(), released("Build a1b2c3d4", "Build 9f8e7d6c")),
    "a known clock under a new heading": (script(system=clocked("%T")), script(system=clocked("%T", "Time"))),
    "a known clock in a quick run": (
        script(system=clocked("%F %T"), gap=0.01),
        script(system=clocked("%F %T"), gap=0.15),
    ),
    "a date, and opening hours": (script(gap=0.1), script(system=clocked("%F. Open 09:00 to 17:00."), gap=0.1)),
    "a known window, with longer messages": (script(window), script(window, words=108)),
    "one wrap-up": (script(), script(wrap_up)),
    "one wrap-up on GPT-5.6": (script(entries_at_ends), script(wrap_up, entries_at_ends)),
    "a note behind the conversation": (script(entries_at_ends), script(entries_at_ends, developers_note)),
    "longer pauses": (script(), script(gap=600)),
    "a lifetime that no pause needed": (script(an_hour), script()),
    "a fault mended": (script(window), script()),
}


@pytest.mark.parametrize("case", PASSES)
def test_harmless_change_passes(gate, case):
    result = gate(*PASSES[case])
    assert (result["verdict"], result["findings"]) == ("pass", [])


def offline(model, end=lambda time, chat: "", chats=1, turns=4, change=lambda request, turn: request):
    """As `record --offline` logs it: no pauses, and each reply is OK. `end` ends the system prompt."""
    for number in range(chats * turns):
        (chat, turn), time = divmod(number, turns), START + timedelta(milliseconds=number)
        said = [text for each in range(turn + 1) for text in (f"Question {each} of chat {chat}", "OK")][:-1]
        messages = [{"role": ("user", "assistant")[at % 2], "content": text} for at, text in enumerate(said)]
        system, mark = RULES + end(time, chat), {"cache_control": {"type": "ephemeral"}}
        if model.startswith("claude"):
            request = {"system": [{"type": "text", "text": system} | mark], "messages": messages} | mark
        else:
            request = {"messages": [{"role": "system", "content": system}, *messages]}
        yield {"timestamp": time.isoformat(), "request": change(request | {"model": model}, turn)}


def last_exchanges(request, turn):
    return request | {"messages": [request["messages"][0], *request["messages"][1:][-5:]]}


def only_system_marked(request, turn):
    return {key: value for key, value in request.items() if key != "cache_control"}


@pytest.mark.parametrize(
    ("model", "turns", "change", "row"),
    [
        ("gpt-5.4", 4, {"end": lambda time, _: f"Now: {time:%F %T.%f}"}, "new clock"),
        ("gpt-5.4", 4, {"end": lambda time, _: f"Now: {time:%F %R}"}, "new clock"),
        ("gpt-5.4", 4, {"end": lambda time, _: f"Request a1b2c3d{time:%f}"}, "history"),
        ("gpt-5.4", 6, {"change": last_exchanges}, "history"),
        ("claude-sonnet-5", 4, {"change": only_system_marked}, "history"),
        # With no history, nothing that could be read stands behind it.
        ("gpt-5.4", 1, {"end": lambda time, _: f"Now: {time:%F %T.%f}"}, None),
        ("gpt-5.4", 4, {"end": lambda _, chat: f"You are helping user {chat}."}, None),
    ],
)
def test_short_replies_do_not_hide_a_lost_history(gate, model, turns, change, row):
    def run(**more):
        return offline(model, chats=4 if turns == 1 else 1, turns=turns, **more)

    failed = [test["message"] for test in gate(run(), run(**change))["tests"] if test["verdict"] != "pass"]
    assert [row in message for message in failed] == ([True] if row else [])
    assert gate(run(**change), offline(model, chats=5, turns=1 if turns == 1 else 7, **change))["verdict"] == "pass"


def test_more_tests_of_a_known_loss_pass(gate):
    # The name changes in 2 of 11 steps and then in 5 of 23, on either side of the 20% at which a block moves.
    before, after = (offline("gpt-5.6-sol", lambda _, chat: f"Help {'ABCDEF'[chat]}.", chats) for chats in (3, 6))
    assert gate(before, after)["verdict"] == "pass"


def test_share_lost_is_what_was_sent_again_and_not_read(cli):
    def request(*said):
        messages = [{"role": ("user", "assistant")[at % 2], "content": text * 1000} for at, text in enumerate(said)]
        return {"request": {"model": "claude-sonnet-5", "system": "s" * 7000, "messages": messages}}

    path = write_pairs([request("a"), request("a", "b", "c")], Path("pairs.jsonl"))
    (finding,) = cli("check", path, "--json").json["findings"]
    # With no mark, the first request's 8,000 characters are paid for again, of 8,000 + 10,000 sent.
    assert "loses 44.4% of the prompts" in finding["message"]


def test_pass_states_the_rise_that_it_would_have_caught(gate):
    def requests():
        for said in ("a", "abc"):
            messages = [{"role": ("user", "assistant")[at % 2], "content": text * 1000} for at, text in enumerate(said)]
            yield {"request": {"model": "gpt-5.4", "instructions": "s" * 7000, "input": messages}}

    # It takes 2% of the 18,000 characters sent, and 8,000 are read.
    assert float(gate(requests(), requests())["detectable_rise"]) == pytest.approx(0.02 * 18_000 / 8000)


def test_run_with_counts_is_held_to_a_baseline_without(gate):
    assert gate(script(), answered(script(no_mark_on_history)))["findings"][0]["cause"] == "not_cached"


def test_previous_window_is_a_baseline_too(cli):
    def code(*changes):
        later = [each | {"timestamp": each["timestamp"].replace("-20T", "-21T")} for each in script(*changes, words=96)]
        path = write_pairs(
            [*script(), *(each | {"conversation_id": each["conversation_id"] + "b"} for each in later)],
            Path("pairs.jsonl"),
        )
        return cli("check", path, "--since", "2026-09-21", "--until", "2026-09-21", "--against", "previous").code

    assert (code(), code(window)) == (0, 1)


def test_truncated_bodies_cannot_pass(gate):
    cut = script(system=lambda time: f"{RULES}... (litellm_truncated skipped 9 chars) ...")
    assert gate(script(), cut)["verdict"] == "inconclusive"


def test_stored_baselines_judge_what_they_know(cli):
    path = write_pairs(script(window), Path("pairs.jsonl"))
    old = cli("check", path, "--baseline", FIXTURES / "stored/baseline-1.json", "--json").json
    assert old["verdict"] == "pass" and "not_judged" in [each["code"] for each in old["notices"]]
    stored = FIXTURES / "stored/baseline-2-prompts.json"
    assert cli("check", path, "--baseline", stored).code == 0
    assert cli("check", write_pairs(script(no_marks), path), "--baseline", stored).code == 1


def with_counts_of(requests, others):
    return [pair | {"response": other["response"]} for pair, other in zip(requests, answered(others), strict=True)]


@pytest.mark.parametrize(
    ("pairs", "words"),
    [
        pytest.param(lambda: answered(script(no_marks)), "no cache mark", id="no marks"),
        pytest.param(lambda: with_counts_of(script(), script(no_marks)), "gateway", id="a gateway drops them"),
        pytest.param(lambda: with_counts_of(script(no_marks), script()), None, id="a gateway adds them"),
        pytest.param(lambda: answered(script()), None, id="healthy"),
    ],
)
def test_responses_do_not_hide_a_loss_from_a_run_with_no_limits(cli, pairs, words):
    result = cli("check", write_pairs(pairs(), Path("pairs.jsonl")), "--json").json
    assert [words in each["message"] for each in result["findings"]] == ([True] if words else [])
    assert words or result["detectable_rise"] > 0


def test_stored_threads_are_judged_by_their_counts(gate):
    def thread(hits):
        for turn in range(10):
            sent = 5000 + 2000 * turn
            details = {"cached_tokens": sent - 2000 if hits and turn else 0}
            usage = {"input_tokens": sent, "output_tokens": 100, "input_tokens_details": details}
            earlier = {"previous_response_id": f"resp_{turn - 1}"} if turn else {}
            yield {
                "timestamp": (START + timedelta(seconds=40 * turn)).isoformat(),
                "conversation_id": "chat",
                "request": {"model": "gpt-5.4", "instructions": RULES, "input": prose(50, turn), **earlier},
                "response": {"id": f"resp_{turn}", "object": "response", "model": "gpt-5.4", "usage": usage},
            }

    assert [gate(thread(True), thread(hits))["verdict"] for hits in (True, False)] == ["pass", "fail"]


@pytest.mark.parametrize("gap", [40.0, 0.01])
def test_pass_names_a_clock_that_the_baseline_has_too(cli, gap):
    write_pairs(script(system=lambda time: f"It is {time:%Y-%m-%d %H:%M:%S}.\n{RULES}", gap=gap), Path("run.jsonl"))
    assert cli("check", "run.jsonl", "--save-baseline", "base.json").code == 0
    result = cli("check", "run.jsonl", "--baseline", "base.json", "--json").json
    assert result["verdict"] == "pass" and "system[0]" in result["cautions"][0]["message"]


def test_saving_a_first_baseline_says_that_its_clock_becomes_the_usual(cli):
    path = write_pairs(script(system=lambda time: f"It is {time:%H:%M:%S}.\n{RULES}"), Path("pairs.jsonl"))
    (caution,) = cli("check", path, "--save-baseline", "saved.json", "--json").json["cautions"]
    assert caution["message"].startswith("This run has") and "takes that as usual" in caution["message"]


def test_losing_the_little_that_was_still_read_fails(gate):
    numbers = iter(range(100))

    def front(marked):
        def change(request, turn):
            opening = {"type": "text", "text": prose(1000, "opening")}
            mark = {"cache_control": {"type": "ephemeral"}} if marked else {}
            rest = request["system"][0] | {"text": f"Request a1b2c3d{next(numbers)}\n{prose(12000, 'rest')}"}
            return request | {"system": [opening | mark, rest]}

        return change

    assert gate(script(front(True)), script(front(True)))["verdict"] == "pass"
    assert gate(script(front(True)), script(front(False)))["verdict"] == "fail"


def reordered(request, turn):
    return request | {"tools": request["tools"][::-1]}


def keys_reordered(request, turn):
    schema = request["tools"][0]["input_schema"]
    schema["properties"] = dict(reversed(schema["properties"].items()))
    return request


def third_tool(request, turn):
    return request | {"tools": [tool("pay"), *request["tools"]]}


def reworded(request, turn):
    request["tools"][0]["description"] = "Finds an order."
    return request


@pytest.mark.parametrize(
    ("changes", "fails"),
    [
        ([reordered], True),
        ([reworded, reordered], True),
        ([keys_reordered], True),
        ([reworded], False),
        ([third_tool], False),
    ],
)
def test_tools_keep_the_order_that_they_had_in_the_baseline(gate, changes, fails):
    result = gate(script(gap=0.1), script(*changes, gap=0.1))
    assert ["another order" in each["message"] for each in result["findings"]] == [True] * fails
    assert result["verdict"] == ("fail" if fails else "pass") and "find" not in Path("base.json").read_text()


def test_a_parameter_that_moves_to_another_tool_is_no_new_order(gate):
    def limited(index):
        def change(request, turn):
            request["tools"][index]["input_schema"]["properties"]["limit"] = {"type": "integer"}
            return request

        return script(change, gap=0.1)

    assert gate(limited(0), limited(1))["verdict"] == "pass"


@pytest.mark.parametrize("gap", [0.01, 40.0])
@pytest.mark.parametrize(
    ("form", "fails"),
    [
        ("Local time: %F %T\nRendered %F %T.%f", True),
        ("Rendered %F %T.%f\nLocal time: %F %T", True),
        # Midnight is the present in the zone nine hours behind.
        ("Local time: %F %T+00:00\nToday is %F.", False),
    ],
)
def test_a_known_clock_does_not_excuse_a_second(gate, form, fails, gap):
    result = gate(script(system=clocked("Local time: %F %T"), gap=gap), script(system=clocked(form), gap=gap))
    assert result["verdict"] == ("fail" if fails else "pass")


@pytest.mark.parametrize(("behind_words", "cause"), [(600, "prefix_changed"), (20, "tail")])
def test_a_break_in_the_bodies_is_no_tail_for_being_within_a_block(cli, behind_words, cause):
    """GPT-5.4 reads in steps of up to 2,176 tokens. A word is a token here, and 1,024 of the rules' 1,500 are read."""

    def pairs():
        for turn in range(2):
            said = [f"Order {turn}", prose(behind_words, "kept"), *["Go on"] * (2 * turn + 1)]
            messages = [{"role": ("user", "assistant")[at % 2], "content": text} for at, text in enumerate(said)]
            usage = {"prompt_tokens": 1504 + behind_words + 4 * turn, "completion_tokens": 2}
            usage["prompt_tokens_details"] = {"cached_tokens": 1024 * turn}
            yield {
                "timestamp": (START + timedelta(seconds=40 * turn)).isoformat(),
                "conversation_id": "chat",
                "request": {"model": "gpt-5.4", "messages": [{"role": "system", "content": RULES}, *messages]},
                "response": {"object": "chat.completion", "model": "gpt-5.4", "usage": usage},
            }

    causes = cli("misses", write_pairs(pairs(), Path("pairs.jsonl")), "--json").json["causes"]
    assert [each["cause"] for each in causes] == [cause]


def test_todays_appointments_are_no_second_clock_on_the_quarter_hour(gate):
    """At 09:00 UTC it is 14:30 in India. The baseline is of seven minutes later, when neither is the present."""

    def run(later):
        form = "Local time: %F %T\nBooked: %F 14:30\nFree: %F 16:00:00"
        for pair in script(system=lambda time: clocked(form)(time + later), gap=0.01):
            yield pair | {"timestamp": (datetime.fromisoformat(pair["timestamp"]) + later).isoformat()}

    assert gate(run(timedelta(minutes=7)), run(timedelta()))["verdict"] == "pass"
