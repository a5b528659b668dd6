"""Real servers on loopback for deliveries to arrive at."""

import email.policy
import json
import socket
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from aiosmtpd.controller import Controller


class WebhookSink:
    """Answers with each of `statuses` in turn, and then with 200."""

    def __init__(self):
        self.posts, self.statuses = [], []
        self._http = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._http.sink = self
        self.url = f"http://127.0.0.1:{self._http.server_port}/services/planted-secret"

    def __enter__(self):
        threading.Thread(target=self._http.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._http.shutdown()
        self._http.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        sink = self.server.sink
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        sink.posts.append((self.headers["Idempotency-Key"], body))
        self.send_response(sink.statuses.pop(0) if sink.statuses else 200)
        self.send_header("Location", "/elsewhere")
        self.end_headers()

    def log_message(self, *_):
        pass


class MailSink:
    """Down until it is started. Answers with each of `refusals` in turn, and then accepts."""

    def __init__(self):
        self.mails, self.refusals = [], []
        self._controller = None
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.port = probe.getsockname()[1]

    def __enter__(self):
        return self

    def __exit__(self, *_):
        if self._controller:
            self._controller.stop()

    def start(self):
        self._controller = Controller(
            self, "127.0.0.1", self.port, ready_timeout=60, server_hostname="localhost"
        )
        self._controller.start()

    async def handle_DATA(self, server, session, envelope):
        if self.refusals:
            return self.refusals.pop(0)
        message = email.message_from_bytes(envelope.content, policy=email.policy.default)
        self.mails.append((envelope.rcpt_tos, message))
        return "250 OK"
