"""What the scripts that run real agent CLIs share: the wrapper, a repository, and a mock model with roles.

The wrapper is called as `ISOLATED -p CLI_BIN COMMAND...`. It gives the command an empty home, made-up keys and only
loopback, with a mock model at $MOCK_URL that follows the `mock=` markers in a prompt and logs to $MOCK_LOG.
"""

import json
import os
import re
import subprocess
import sys
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

CLIS = ("claude", "codex", "opencode")
OPENCODE_MODEL = "anthropic/claude-sonnet-4-5"
REPORT = "VERDICT: CONFIRMED\nEVIDENCE: none, as this is a mock model\nOPEN: none\n"

Json = dict[str, Any]


def resolved(text: str) -> Path:
    return Path(text).resolve()


def write(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, encoding="utf-8")


def confirm(what: str, holds: bool, detail: str = "") -> None:
    if not holds:
        raise SystemExit(f"FAILED: {what}\n{detail[-3000:]}")
    print(f"ok  {what}", flush=True)


def run_wrapped(isolated: Path, cli_bin: Path, *arguments: str | Path) -> bool:
    """Runs this script's `inside` mode in the wrapper, and says whether it passed."""
    inside = [sys.executable, resolved(sys.argv[0]), "inside", *arguments]
    return subprocess.run([isolated, "-p", cli_bin, *inside], check=False).returncode == 0


def wrapped_home() -> Path:
    if "MOCK_LOG" not in os.environ or any(Path.home().iterdir()):
        raise SystemExit("`inside` rewrites the home directory, so only the wrapper may start it")
    return Path.home().resolve()


def make_repo(repo: Path, files: dict[str, str]) -> None:
    for name, text in files.items():
        write(repo / name, text)
    for arguments in ("init -q", "add -A", "-c user.name=T -c user.email=t@example.invalid commit -qm start"):
        subprocess.run(["git", *arguments.split()], cwd=repo, check=True)


@dataclass
class Bench:
    """The program, run in a repository under a home folder of its own."""

    binary: Path
    environment: dict[str, str]
    files: dict[str, str]

    def __post_init__(self) -> None:
        self.repo = resolved(self.environment["HOME"]) / "repo"
        make_repo(self.repo, self.files)

    def run(self, *argv: str | Path, text: str = "", **variables: str) -> str:
        environment = self.environment | {"PWD": str(self.repo)} | variables
        ran = subprocess.run(argv, cwd=self.repo, env=environment, input=text, capture_output=True, text=True,
                             timeout=900, check=False)
        if ran.returncode != 0:
            raise SystemExit(f"FAILED: {argv} exited with {ran.returncode}\n{ran.stdout[-2000:]}\n{ran.stderr[-2000:]}")
        return ran.stdout

    def launch(self, run: Path, play: Callable[[str], "Part"]) -> str:
        """Launches the run against a mock model, which plays each agent by its id."""
        with mock_model(play) as url:
            write(self.repo.parent / ".codex/config.toml", f'openai_base_url = "{url}/v1"\n')
            opencode = {"provider": {"anthropic": {"options": {"baseURL": f"{url}/v1"}}}}
            return self.run(self.binary, "-C", run, "launch", ANTHROPIC_BASE_URL=url,
                            OPENCODE_CONFIG_CONTENT=json.dumps(opencode))


@dataclass
class Part:
    """What one agent does: it adds `files` to its worktree, writes its report and returns `summary`."""

    summary: Json
    files: dict[str, str] = field(default_factory=dict)


Step = tuple[str, str] | Json
"""A file to write, as its path and text, or the summary."""


def messages_events(request: Json, step: Step, key: str) -> list[Json]:
    """A reply to Claude Code or OpenCode."""
    tools = {tool["name"] for tool in request.get("tools", [])}
    name, given = "StructuredOutput", step
    if isinstance(step, tuple):
        name, path = ("Write", "file_path") if "Write" in tools else ("write", "filePath")
        given = {path: step[0], "content": step[1]}
    if name in tools:
        block: Json = {"type": "tool_use", "id": f"toolu_{key}", "name": name, "input": {}}
        delta, reason = {"type": "input_json_delta", "partial_json": json.dumps(given)}, "tool_use"
    else:
        block = {"type": "text", "text": ""}
        delta, reason = {"type": "text_delta", "text": json.dumps(given)}, "end_turn"
    usage = {"input_tokens": 10, "output_tokens": 1}
    message = {"type": "message", "id": f"msg_{key}", "role": "assistant", "model": request["model"], "content": []}
    return [
        {"type": "message_start", "message": message | {"usage": usage}},
        {"type": "content_block_start", "index": 0, "content_block": block},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": {"stop_reason": reason}, "usage": usage},
        {"type": "message_stop"},
    ]


def responses_events(request: Json, step: Step, key: str) -> list[Json]:
    """A reply to Codex, which patches a file directly or, for some models, from a script."""
    if isinstance(step, tuple):
        added = "".join(f"+{line}\n" for line in step[1].splitlines())
        patch = f"*** Begin Patch\n*** Add File: {step[0]}\n{added}*** End Patch"
        item: Json = {"type": "custom_tool_call", "call_id": f"call_{key}", "name": "apply_patch", "input": patch}
        if '"name": "exec"' in json.dumps(request):
            item |= {"name": "exec", "input": f"await tools.apply_patch({json.dumps(patch)})"}
    else:
        item = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": json.dumps(step)}]}
    response = {"id": f"resp_{key}", "usage": {"input_tokens": 10, "output_tokens": 1, "total_tokens": 11}}
    return [{"type": "response.output_item.done", "item": item}, {"type": "response.completed", "response": response}]


@contextmanager
def mock_model(play: Callable[[str], Part]) -> Iterator[str]:
    """Serves on loopback, and yields the address. The wrapper's own mock can give only a review unit's summary."""
    taken: Counter[str] = Counter()

    def next_step(request: str) -> Step:
        report = re.search(r"report to: (\S+/([^/\s]+)\.txt)", request)
        if not report:
            return {}
        agent, worktree = report[2], re.search(r"[/\w.-]+/worktrees/[\w.-]*\w", request)
        part = play(agent)
        edits = [(f"{worktree[0]}/{name}", text) for name, text in part.files.items()] if worktree else []
        writes = [*edits, (report[1], REPORT)]
        taken[agent] += 1
        return writes[taken[agent] - 1] if taken[agent] <= len(writes) else part.summary | {"stop": "none"}

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            body = self.rfile.read(int(self.headers["content-length"])).decode()
            reply = responses_events if "/responses" in self.path else messages_events
            events = reply(json.loads(body), next_step(body), str(time.monotonic_ns()))
            self.send_response(200)
            self.send_header("content-type", "text/event-stream")
            self.end_headers()
            for event in events:
                self.wfile.write(f"event: {event['type']}\ndata: {json.dumps(event)}\n\n".encode())

        def do_GET(self) -> None:
            # Codex asks for a WebSocket first, and on this reply uses HTTP at once.
            self.send_error(426)

        def log_message(self, format: str, *args: object) -> None:
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()
