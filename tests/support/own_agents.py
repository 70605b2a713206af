"""Scripted agents for the scaffold's library, as a module or a service."""

import json
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread
from urllib.request import ProxyHandler, Request, build_opener

from tests.support.serving import workspace

_DIRECT = build_opener(ProxyHandler({}))

RENEWS = """
async def play(episode, loan="L-1"):
    await episode.say("What is your email?")
    await episode.call("renew_loan", {"loan_id": loan})
    await episode.report_usage(input=1_000_000, output=0)
    await episode.say("The drill is renewed. <DONE>")
"""


def with_function(root, code=RENEWS, params=(), **entry):
    workspace(root, models={"mine": {"function": "agent:play"} | entry}, **dict(params))
    (root / "agent.py").write_text(code)
    return root


def renews_over_http(episode, loan="L-1"):
    """What a service does with the episode that it is sent."""
    call = {"name": "renew_loan", "arguments": {"loan_id": loan}}
    steps = [
        ("mcp_url", {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": call}),
        ("say_url", {"content": "The drill is renewed. <DONE>"}),
        ("usage_url", {"input": 1_000_000, "output": 0}),
    ]
    headers = {"content-type": "application/json", "accept": "application/json"}
    for url, body in steps:
        _DIRECT.open(Request(episode[url], json.dumps(body).encode(), headers)).close()


@contextmanager
def service(handle):
    """The URL of a service on loopback. `handle(episode, headers)` returns an HTTP status."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            episode = json.loads(self.rfile.read(int(self.headers["content-length"])))
            self.send_response(handle(episode, self.headers) or 200)
            self.end_headers()
            self.wfile.write(b"its own words")

        def log_message(self, *arguments):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/episodes"
        finally:
            server.shutdown()
