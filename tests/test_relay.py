"""What crosses the relay of `record`, byte for byte, and what is logged of it."""

import gzip
import http.client
import json
import shutil
import socket
import ssl
import subprocess
import threading
import time
import zlib
from datetime import UTC, datetime
from pathlib import Path

import brotli
import psutil
import pytest
import record_support
import zstandard
from provider import KEY, Provider, pieces, question
from record_support import ANTHROPIC, OPENAI, Relay, ask, lines

from cachecost.relay.upstreams import find_upstreams

provider = record_support.provider

MESSAGES, CHAT, RESPONSES = "/v1/messages", "/v1/chat/completions", "/v1/responses"
PACKERS = {
    "gzip": gzip.compress,
    "deflate": zlib.compress,
    "Deflate": lambda data: zlib.compress(data, wbits=-15),
    "br": brotli.compress,
    "zstd": zstandard.compress,
    "gzip, br": lambda data: brotli.compress(gzip.compress(data)),
}


def test_bytes_status_and_headers_arrive_unchanged(provider):
    back = [("Set-Cookie", "a=1"), ("Set-Cookie", "b=2"), ("Location", "/elsewhere"), ("X-Long", "x" * 20_000)]
    forth = [("X-Twice", "1"), ("X-Twice", "2"), ("X-Long", "y" * 20_000), ("x-name", "Zoë".encode().decode("latin-1"))]
    provider.answer = lambda call: (call.begin(307, *back), call.send(b"\x00\xffraw", b""))
    large = b'{ "model" : "m", "messages":[], "pad":"' + b"z" * 3_000_000 + b'"}'
    with Relay() as relay:
        addresses = {each.laddr.ip for each in psutil.Process(relay.process.pid).net_connections()}
        for path in (f"{MESSAGES}?beta=true&x=%2F+", "/v1/files/a%2Fb"):
            response = relay.call(path, large, *forth, ("x-cachecost-conversation", "chat-1"))
            assert (response.status, response.body) == (307, b"\x00\xffraw")
            assert response.getheaders() == [*back, ("Transfer-Encoding", "chunked")]
            # No redirect was followed, and no cookie was kept.
            host = ("Host", provider.url.removeprefix("http://"))
            assert provider.calls.pop() == ("POST", path, [host, *forth, ("Content-Length", str(len(large)))], large)
            assert not provider.calls
    assert addresses == {"127.0.0.1"}
    assert [line["conversation_id"] for line in lines()] == ["chat-1"]


def test_lengths_hold_and_a_short_body_is_not_passed_off_as_whole(provider):
    def answer(call):
        body = b"".join(pieces(MESSAGES, ask()))
        call.send_response_only(200)
        call.send_header("Content-Length", str(len(body)))
        call.end_headers()
        call.wfile.write(b"" if call.command == "HEAD" else body[:20] if "short" in call.path else body)
        call.hang_up()

    provider.answer = answer
    with Relay() as relay:
        whole, head = relay.call(MESSAGES, ask(), ("Expect", "100-continue")), relay.call("/", method="HEAD")
        assert whole.getheaders() == [("Content-Length", str(len(whole.body)))]
        assert head.body == b"" and int(head.getheader("Content-Length")) > 0
        with pytest.raises(http.client.IncompleteRead):
            relay.call(f"{MESSAGES}?short", ask())
    assert [line["response"].get("error") for line in lines()] == [None, {"type": "provider_hung_up"}]


def test_streamed_tool_calls_are_logged_whole(provider):
    def in_chat(**function):
        return {"choices": [{"index": 0, "delta": {"tool_calls": [{"index": 0, "function": function}]}}]}

    halves, call = ('{"city": ', '"Oslo"}'), {"type": "tool_use", "name": "find", "input": {}}
    streams = {
        MESSAGES: [
            {"type": "message_start", "message": {"model": "m", "usage": {"input_tokens": 5}}},
            {"type": "content_block_start", "index": 0, "content_block": call},
            *({"type": "content_block_delta", "index": 0, "delta": {"partial_json": half}} for half in halves),
            {"type": "message_stop"},
        ],
        CHAT: [in_chat(name="find"), *(in_chat(arguments=half) for half in halves)],
    }

    def answer(call):
        call.begin()
        call.send(*(f"data: {json.dumps(each)}\r\n\r\n".encode() for each in streams[call.path]), b"data: [DONE]", b"")

    provider.answer = answer
    with Relay() as relay:
        for path in streams:
            relay.call(path, ask(stream=True))
    message, completion = (line["response"] for line in lines())
    assert message["content"] == [call | {"input": {"city": "Oslo"}}]
    (logged,) = completion["choices"][0]["message"]["tool_calls"]
    assert logged["function"] == {"name": "find", "arguments": "".join(halves)}


def test_only_the_upstream_is_reached_with_its_own_path_and_query(provider, monkeypatch):
    monkeypatch.setenv(OPENAI, f"{provider.url}/team/v1/?api-version=7")
    provider.answer = lambda call: (call.begin(), call.send(b""))
    with Provider() as other, Relay() as relay:
        host = other.url.removeprefix("http://")
        relay.call(f"{other.url}/a", method="GET")
        relay.call("/b", None, ("Host", host), method="GET")
        relay.call(f"//{host}/c", method="GET")
        relay.call(f"/@{host}/d", method="GET")
        assert relay.call(host, method="CONNECT").status >= 400
        relay.call(f"{relay.openai.path}/responses?x=1", method="GET")
    # Python's server folds a leading // into one slash.
    paths = ["/a", "/b", f"/{host}/c", f"/@{host}/d", "/team/v1/responses?api-version=7&x=1"]
    assert ([call[1] for call in provider.calls], other.calls) == (paths, [])
    assert "No request was seen" in relay.run.err and "5 calls went to paths other" in relay.run.err
    assert not Path("pairs.jsonl").exists()


def test_defaults_are_the_providers(monkeypatch):
    monkeypatch.delenv(ANTHROPIC)
    monkeypatch.setenv(OPENAI, "")
    anthropic, openai = find_upstreams(False)
    assert (anthropic.relayed_at(1), openai.relayed_at(2)) == ("http://127.0.0.1:1", "http://127.0.0.1:2/v1")
    assert str(anthropic.target(MESSAGES, "")) == "https://api.anthropic.com/v1/messages"
    assert str(openai.target(RESPONSES, "")) == "https://api.openai.com/v1/responses"


def test_each_event_arrives_before_the_next_is_written(provider):
    arrived, sent = threading.Semaphore(0), pieces(MESSAGES, ask(stream=True))

    def in_step(call):
        call.begin()
        for piece in (*sent, b""):
            assert arrived.acquire(timeout=30)
            call.send(piece)

    provider.answer = in_step
    with Relay() as relay:
        response = relay.open(MESSAGES, ask(stream=True)).getresponse()
        begun = datetime.now(UTC)
        for piece in sent:
            arrived.release()
            assert response.read(len(piece)) == piece
        arrived.release()
        assert response.read() == b""
    (line,) = lines()
    assert datetime.fromisoformat(line["timestamp"]) < begun and "cut_by" not in line
    assert line["response"]["usage"]["output_tokens"] == len("Hello")


def test_compressed_bodies_pass_as_they_are_and_are_logged_plain(provider):
    with Relay() as relay:
        for name, pack in PACKERS.items():
            for request in (ask(name), ask(name, stream=True)):
                forth, back = pack(json.dumps(request).encode()), pack(b"".join(pieces(MESSAGES, request)))
                header = ("Content-Encoding", name)
                provider.answer = lambda call, b=back, h=header: (call.begin(200, h), call.send(b[:9], b[9:], b""))
                assert (relay.call(MESSAGES, forth, header).body, provider.calls[-1][3]) == (back, forth)
    logged = [(question(line["request"]), line["response"]["content"][0]["text"]) for line in lines()]
    assert sorted(logged) == sorted([(name, name) for name in PACKERS] * 2)


def test_errors_retries_and_hang_ups_leave_a_log_that_counts_rightly(provider, cli):
    left = threading.Semaphore(0)

    def refuse(call):
        call.begin(429)
        call.send(json.dumps({"error": {"type": "rate_limit_error", "message": f"{KEY[:12]}***"}}).encode(), b"")

    def first_event(call, *more):
        call.begin()
        call.send(pieces(call.path, call.asked)[0], *more)

    def until_left(call):
        call.rfile.read(1)
        left.release()
        call.hang_up()

    with Relay() as relay:
        for answer, status in ((refuse, 429), (lambda call: call.hang_up(), 502), (lambda call: call.echo(), 200)):
            provider.answer = answer
            assert relay.call(MESSAGES, ask("retried")).status == status
        provider.answer = lambda call: (first_event(call, b'data: {"type": "content_bl'), call.hang_up())
        for path in (MESSAGES, CHAT):
            with pytest.raises(http.client.IncompleteRead):
                relay.call(path, ask("provider left", stream=True))
        provider.answer = lambda call: first_event(call, b'data: {"error": {"type": "overloaded"}}\n\n', b"")
        relay.call(RESPONSES, ask("failed midway", stream=True))
        provider.answer = lambda call: (first_event(call), until_left(call))
        connection = relay.open(MESSAGES, ask("client left \ud83d", stream=True))
        with connection.getresponse() as response:
            response.read(1)
        connection.close()
        assert left.acquire(timeout=30)
        provider.answer = lambda call: (left.release(), until_left(call))
        connection = relay.open(MESSAGES, ask("client timed out"))
        assert left.acquire(timeout=30)
        connection.close()
        assert left.acquire(timeout=30)
    assert "Saw 8 requests" in relay.run.err and "5 of them failed" in relay.run.err
    assert "2 streams ended early" in relay.run.err and "Reuse: 90.0%, by the provider's counts" in relay.run.err
    assert [line["cut_by"] for line in lines() if "cut_by" in line] == ["provider", "client"]
    assert KEY[:12] not in Path("pairs.jsonl").read_text()
    # The retry, and the two streams that showed their input and one token of output.
    report = cli("report", "pairs.jsonl", "--json").json
    totals = report["totals"]
    assert (totals["requests"], totals["sent_tokens"], totals["output_tokens"]) == (3, 3000, len("retried") + 2)
    assert report["input"]["rejected_rows"] == 0
    assert cli("layout", "pairs.jsonl", "--json").json["requests"] == 3
    assert cli("diff", "pairs.jsonl", "--json").notices["failed_attempts"].startswith("Left out 5 attempts")
    assert cli("check", "pairs.jsonl", "--min-reuse", "80%").code == 0
    for command in ("misses", "anatomy", "doctor", "advise"):
        assert cli(command, "pairs.jsonl").code == 0


def test_unreachable_upstream_is_an_error_that_clients_read(monkeypatch, cli):
    import anthropic
    import openai

    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        host = f"127.0.0.1:{closed.getsockname()[1]}"
        for name in (ANTHROPIC, OPENAI):
            monkeypatch.setenv(name, f"http://me:hunter2@{host}/v1?key=hunter2")
        with Relay() as relay:
            with pytest.raises(anthropic.InternalServerError, match=f"no answer from {host}") as first:
                anthropic.Anthropic(base_url=relay.anthropic.geturl(), max_retries=1).messages.create(**ask())
            with pytest.raises(openai.InternalServerError, match="Connection refused") as second:
                openai.OpenAI(base_url=relay.openai.geturl(), max_retries=0).responses.create(model="m", input="Hi")
    assert "hunter2" not in f"{first.value}{second.value}{relay.run.err}{lines()}"
    assert "No request was answered" in relay.run.err
    # Of three attempts one is a retry.
    assert cli("layout", "pairs.jsonl", "--json").json["requests"] == 2


def test_no_credential_is_written(provider, monkeypatch, home):
    secrets = {name: f"synthetic-{name}-secret" for name in ("cookie", "mcp", "header", "link", "url", "env", "query")}
    monkeypatch.setenv(ANTHROPIC, provider.url.replace("://", f"://me:{secrets['url']}@"))
    monkeypatch.setenv("DATABASE_PASSWORD", secrets["env"])
    schema = {"properties": {"headers": {"type": "string"}, "api_key": {"type": "string"}}}
    tools = [
        {"type": "mcp", "server_url": f"https://mcp.example/{secrets['link']}/sse", "authorization": secrets["mcp"]},
        {"type": "mcp", "headers": {"X-Anything": secrets["header"]}},
        {"type": "function", "name": "fetch", "parameters": schema},
    ]
    servers = [{"url": f"https://mcp.example/?t={secrets['link']}", "authorization_token": secrets["mcp"]}]
    image = {"type": "image", "source": {"url": f"https://files.example/a.png?X-Amz-Signature={secrets['link']}"}}
    leaky = " ".join((KEY, *(secrets[name] for name in ("cookie", "env", "url", "query"))))
    headers = (("Authorization", f"Bearer {KEY}"), ("Cookie", f"s={secrets['cookie']}"), ("X-Other", "plain-value"))
    with Relay() as relay:
        request = ask(leaky, mcp_servers=servers, system=[image], prompt_cache_key="tenant-0001")
        assert relay.call(f"{MESSAGES}?key={secrets['query']}", request, *headers).status == 200
        assert json.loads(provider.calls[0][3]) == request
        relay.call(RESPONSES, {"model": "gpt-5.4", "input": "Hi", "tools": tools, "stream": True}, *headers)
        with socket.create_connection(("127.0.0.1", relay.openai.port)) as raw:
            raw.sendall(f"GET / HTTP/1.1\r\nBad Header: {KEY}\r\n\r\n".encode())
            assert b" 400 " in raw.recv(100)
    assert dict(provider.calls[0][2])["Authorization"].startswith("Basic ")
    files = [path for folder in (Path(), home) for path in folder.rglob("*") if path.is_file()]
    written = "".join(path.read_text(errors="replace") for path in files) + relay.run.out + relay.run.err
    assert [each for each in (KEY, "plain-value", *secrets.values()) if each in written] == []
    first, second = (line["request"] for line in lines())
    assert (first["prompt_cache_key"], first["max_tokens"], second["tools"][2]["parameters"]) == (
        "tenant-0001",
        10,
        schema,
    )
    assert Path("pairs.jsonl").stat().st_mode & 0o777 == 0o600 and "only you can read it" in relay.run.err


def test_chat_stream_with_no_counts_is_left_alone_and_named(provider):
    request = ask(model="gpt-5.4", stream=True)
    with Relay() as relay:
        relay.call(CHAT, request)
    assert json.loads(provider.calls[0][3]) == request
    assert "1 Chat stream had no token counts" in relay.run.err and "not measured" in relay.run.err


def test_websocket_is_refused_and_other_upgrades_are_plain_requests(provider):
    with Relay() as relay:
        upgrade = ("Connection", "Upgrade")
        assert relay.call(RESPONSES, None, upgrade, ("Upgrade", "websocket"), method="GET").status == 426
        # As Java's client sends it.
        assert relay.call(MESSAGES, ask(), upgrade, ("Upgrade", "h2c")).status == 200
    assert len(provider.calls) == 1 and "Refused 1 WebSocket" in relay.run.err


def test_proxy_serves_the_upstream_and_not_the_command(provider, monkeypatch, process):
    with Provider() as proxy:
        monkeypatch.setenv("HTTP_PROXY", proxy.url.replace("://", "://me:pw@"))
        monkeypatch.setenv("NO_PROXY", "internal.example")
        code = (
            "import os, urllib.request as web; print(os.environ['no_proxy']);"
            f"web.urlopen(os.environ['{ANTHROPIC}'] + '{MESSAGES}', {json.dumps(ask()).encode()}).read()"
        )
        run = process("record", shutil.which("python3"), "-c", code)
    ((_, path, headers, _),) = proxy.calls
    assert (run.out, path, provider.calls) == ("internal.example,127.0.0.1\n", provider.url + MESSAGES, [])
    assert dict(headers)["Proxy-Authorization"] == "Basic bWU6cHc=" and len(lines()) == 1


@pytest.mark.skipif(not shutil.which("openssl"), reason="openssl is not installed")
@pytest.mark.parametrize(("variable", "status"), [("SSL_CERT_FILE", 200), ("NODE_EXTRA_CA_CERTS", 200), ("NONE", 502)])
def test_upstream_is_trusted_only_by_the_users_authority(monkeypatch, variable, status):
    make = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout key.pem -out cert.pem -subj /CN=test"
    subprocess.run(
        ["openssl", *make.split(), "-addext", "subjectAltName=IP:127.0.0.1"], check=True, capture_output=True
    )
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain("cert.pem", "key.pem")
    with Provider(tls) as secure:
        monkeypatch.setenv(ANTHROPIC, secure.url)
        monkeypatch.setenv(variable, "cert.pem")
        with Relay("-o", "/dev/null") as relay:
            assert relay.call(MESSAGES, ask()).status == status
    assert ("certificate is not trusted" in relay.run.err) == (status == 502)


def test_full_disk_stops_the_log_and_not_the_program(cli):
    # No file may grow past 8 blocks, of 512 or 1,024 bytes. The second line is longer than that.
    with Relay(before=("sh", "-c", 'ulimit -f 8; exec "$@"', "-")) as relay:
        assert [relay.call(MESSAGES, ask(text)).status for text in ("a", "b" * 9000)] == [200, 200]
        assert "LOGGING HAS STOPPED" in relay.process.stderr.readline()
        assert relay.call(MESSAGES, ask("c")).status == 200
    assert relay.run.code == 0 and "INCOMPLETE: it has only 1 of them" in relay.run.err
    assert cli("report", "pairs.jsonl", "--json").json["totals"]["requests"] == len(lines()) == 1


def test_call_that_outlives_the_command_is_logged(provider):
    provider.answer = lambda call: (call.begin(), call.send(pieces(call.path, call.asked)[0]), time.sleep(60))
    with Relay() as relay:
        response = relay.open(MESSAGES, ask(stream=True)).getresponse()
        response.read(1)
    response.close()
    assert [line["response"]["usage"]["input_tokens"] for line in lines()] == [100]


def test_a_value_under_an_unknown_name_is_not_written_where_a_body_repeats_it(provider):
    headers = (("X-Acme", "Pass hunter2"), ("X-Session-Id", "chat-0001"), ("X-Route", "claude-sonnet-5"))
    said = "Use hunter2 or q7x9z2 in chat-0001 for order-77"
    with Relay() as relay:
        relay.call(f"{MESSAGES}?code=q7x9z2", ask(said) | {"model": "claude-sonnet-5"}, *headers)
        # The history must stay as it was written, whichever headers come or go.
        relay.call(MESSAGES, ask(said) | {"model": "claude-sonnet-5"}, ("X-Topic", "order-77"))
    expected = ask("Use (hidden 1) or (hidden 2) in chat-0001 for order-77") | {"model": "claude-sonnet-5"}
    assert [line["request"] for line in lines()] == [expected, expected]


def test_the_ordinary_headers_of_clients_leave_a_prompt_as_it_is(provider):
    session = "0199a213-81c0-7800-8aa1-bbab2a035a53"
    turn = {"session_id": session, "workspaces": {"/home/ann/shop": {"has_changes": True}}, "pass": "hunter2"}
    headers = (
        ("Connection", "keep-alive"),
        ("Cache-Control", "no-cache"),
        ("x-codex-turn-metadata", json.dumps(turn)),
        ("x-session-affinity", session),
        ("x-cachecost-conversation", "chat-0001"),
        ("Helicone-Property-Chat", "chat-0001"),
    )
    said = f"In /home/ann/shop, set keep-alive and no-cache for the session_id {session} of chat-0001 with "
    with Relay() as relay:
        relay.call(MESSAGES, ask(f"{said}hunter2"), *headers)
    assert [(line["conversation_id"], line["request"]) for line in lines()] == [("chat-0001", ask(f"{said}(hidden 1)"))]
