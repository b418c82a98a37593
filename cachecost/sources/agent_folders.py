"""Where coding agents keep their logs."""

import glob
import os
from pathlib import Path

from cachecost.records import LedgerFile, ReadOptions
from cachecost.sources.discover import log_at

AGENTS_LOOKED_FOR = (
    "Claude Code, Codex, Gemini CLI, OpenCode, Copilot CLI, Cline, Roo Code, Kilo, Qwen Code, Kimi, Amp, Droid, Goose,"
    " Hermes, pi, OpenClaw, llm and TESSERACT"
)
_EXTENSIONS = ("saoudrizwan.claude-dev", "rooveterinaryinc.roo-cline", "kilocode.kilo-code")

# A folder, and a glob inside it.
Place = tuple[Path, str]


def usual_places() -> list[Place]:
    """The places of every agent, after the variables that move them."""
    return [place for places in _places_by_format().values() for place in places]


def _places_by_format() -> dict[str | None, list[Place]]:
    """Where the format is given, a log that holds no usage yet is not taken for a stray file."""
    home = Path.home()
    config, data = _folder("XDG_CONFIG_HOME", home / ".config"), _folder("XDG_DATA_HOME", home / ".local/share")
    local = _folder("LOCALAPPDATA", home / "AppData/Local")
    app_data = [config, home / "Library/Application Support", _folder("APPDATA", home / "AppData/Roaming")]
    chosen = _folders("CLAUDE_CONFIG_DIR")
    places = [(root / "projects", "**/*.jsonl") for root in chosen or (home / ".claude", config / "claude")]
    if not chosen:
        places += [(root / "Claude/local-agent-mode-sessions", "**/projects/**/*.jsonl") for root in app_data]
    tesseract = _folder("TESSERACT_HOME", local / "com.tesseract.mirror")
    places += [(tesseract / logs, "cost-tracking.jsonl") for logs in ("logs", "home/logs", "runtime/logs")]
    codex = _folder("CODEX_HOME", home / ".codex")
    places += [(codex / name, "**/*.jsonl*") for name in ("sessions", "archived_sessions")]
    places.append((_folder("GEMINI_CLI_HOME", home) / ".gemini/tmp", "*/chats/**/*.json*"))
    # Kilo's CLI is a fork of OpenCode.
    for name in ("opencode", "kilo"):
        own = [(data / name, f"{name}*.db"), (data / name / "storage/message", "**/*.json")]
        places += _file(f"{name.upper()}_DB", data / name) or own
    pi = _folder("PI_CODING_AGENT_DIR", home / ".pi/agent")
    places.append((_folder("PI_CODING_AGENT_SESSION_DIR", pi / "sessions"), "**/*.jsonl"))
    former = (home / name for name in (".clawdbot", ".moltbot", ".moldbot"))
    for root in (_folder("OPENCLAW_STATE_DIR", home / ".openclaw"), *former):
        places += [(root / "agents", pattern) for pattern in ("*/sessions/*.jsonl*", "*/agent/openclaw-agent.sqlite")]
    places += [(_folder("LLM_USER_PATH", root / "io.datasette.llm"), "logs.db") for root in app_data]

    copilot = _folder("COPILOT_HOME", home / ".copilot")
    cline = _folder("CLINE_DATA_DIR", _folder("CLINE_DIR", home / ".cline") / "data")
    # VS Code and each of its forks have a folder, and another where they run as a server.
    editors = [*((root, "*/User") for root in app_data), (home, ".*-server*/data/User")]
    tasks = "tasks/*/ui_messages.json"
    goose = [root / "data" for root in _folders("GOOSE_PATH_ROOT")] or [
        root / name for root in (data, *app_data[1:]) for name in ("goose", "Block/goose", "Block/goose/data")
    ]
    hermes = _folders("HERMES_HOME") or [home / ".hermes", local / "hermes"]
    return {
        None: places,
        "copilot": [(copilot, "session-store.db"), (copilot / "session-state", "*/events.jsonl")],
        "spans": [(copilot / "otel", "**/*.jsonl"), *_file("COPILOT_OTEL_FILE_EXPORTER_PATH", Path())],
        "cline": [
            *((root, f"{user}/globalStorage/{name}/{tasks}") for root, user in editors for name in _EXTENSIONS),
            (cline, tasks),
            (home / ".kilocode/cli/global", tasks),
        ],
        "cline-cli": [(_folder("CLINE_SESSION_DATA_DIR", cline / "sessions"), "*/*.messages.json")],
        "qwen-code": [
            (_folder("QWEN_RUNTIME_DIR", _folder("QWEN_HOME", home / ".qwen")) / "projects", "*/chats/**/*.jsonl")
        ],
        "kimi": [
            (_folder("KIMI_SHARE_DIR", home / ".kimi") / "sessions", "*/*/wire.jsonl"),
            (_folder("KIMI_CODE_HOME", home / ".kimi-code") / "sessions", "*/*/agents/*/wire.jsonl"),
        ],
        "amp": [(root / "threads", "**/*.json") for root in _folders("AMP_DATA_DIR") or [data / "amp"]],
        "droid": [(_folder("FACTORY_HOME_OVERRIDE", home) / ".factory/sessions", "**/*.settings.json")],
        "goose": [(root / "sessions", "sessions.db") for root in goose],
        "hermes": [(root, pattern) for root in hermes for pattern in ("state.db", "profiles/*/state.db")],
    }


def _folder(variable: str, default: Path) -> Path:
    return Path(os.environ.get(variable) or default).expanduser()


def _folders(variable: str) -> list[Path]:
    """Like other tools, accept several folders separated by commas."""
    return [Path(name.strip()).expanduser() for name in os.environ.get(variable, "").split(",") if name]


def _file(variable: str, folder: Path) -> list[Place]:
    name = os.environ.get(variable)
    return [((folder / name).parent, glob.escape(Path(name).name))] if name else []


def agent_files() -> list[LedgerFile]:
    """Every log in the usual places."""
    files: list[LedgerFile] = []
    for input_format, places in _places_by_format().items():
        options = ReadOptions(input_format=input_format)
        for folder, pattern in places:
            root = os.path.join(folder, "")
            names = glob.iglob(pattern, root_dir=root, recursive=True, include_hidden=True)
            files += filter(None, (log_at(root + name, options) for name in names))
    return files
