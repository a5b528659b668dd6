"""Private PostgreSQL and Redis servers, in temporary folders and on free loopback ports."""

import os
import secrets
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from tests.support.tiers import program

PATIENCE = 120


class _Server:
    stop_signal = signal.SIGTERM
    account = {}

    def __init__(self, within=None):
        self.within = within

    def __enter__(self):
        self.folder = Path(tempfile.mkdtemp(prefix="kandev-server-", dir=self.within))
        self.password = secrets.token_hex(8)  # so a port that another server took is found out
        self.process = None
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.port = probe.getsockname()[1]
        with ExitStack() as undo:
            undo.push(self)
            self.prepare()
            self.start()
            undo.pop_all()
        return self

    def __exit__(self, *_):
        self.stop()
        shutil.rmtree(self.folder, ignore_errors=True)

    def prepare(self):
        pass

    def start(self):
        with (self.folder / "log").open("a") as output:
            before = len(self.log)
            self.process = subprocess.Popen(
                self.argv(), cwd=self.folder, stdout=output, stderr=output, **self.account
            )
        ends_at = time.monotonic() + PATIENCE
        while "ready to accept connections" not in self.log[before:].lower():
            assert self.process.poll() is None, self.log
            assert time.monotonic() < ends_at, self.log
            time.sleep(0.02)

    def stop(self):
        if self.process:
            self.process.send_signal(self.stop_signal)
            with suppress(subprocess.TimeoutExpired):
                self.process.wait(PATIENCE)
            self.process.kill()

    def restart(self, after=0):
        self.stop()
        time.sleep(after)
        self.start()

    @property
    def log(self):
        return (self.folder / "log").read_text()


class Postgres(_Server):
    stop_signal = signal.SIGINT  # ends every session
    if os.geteuid() == 0:  # it refuses to run as root
        account = {"user": "nobody", "group": 65534, "extra_groups": []}

    def prepare(self):
        debians = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"), reverse=True)
        self.initdb = Path(program("initdb", *map(str, debians))).resolve()
        (self.folder / "password").write_text(self.password)
        (self.folder / "password").chmod(0o644)
        if self.account:
            shutil.chown(self.folder, self.account["user"])
        options = "-D data -U kandev -A scram-sha-256 --pwfile password -E UTF8 --locale C.UTF-8 -N"
        subprocess.run(
            [self.initdb, *options.split()],
            cwd=self.folder,
            check=True,
            stdout=subprocess.DEVNULL,
            **self.account,
        )

    def argv(self):
        options = f"-D data -h 127.0.0.1 -p {self.port} -c unix_socket_directories= -c fsync=off"
        return [self.initdb.with_name("postgres"), *options.split()]

    @property
    def url(self):
        return f"postgres://kandev:{self.password}@127.0.0.1:{self.port}/postgres"

    def connect(self):
        import psycopg

        return psycopg.connect(self.url, autocommit=True)

    def rows(self, sql, *values):
        with self.connect() as database:
            cursor = database.execute(sql, values or None)
            return cursor.fetchall() if cursor.description else []


class Redis(_Server):
    def argv(self):
        options = f"--bind 127.0.0.1 --port {self.port} --requirepass {self.password}"
        return [program("redis-server"), *options.split(), "--save", ""]

    @property
    def url(self):
        return f"redis://:{self.password}@127.0.0.1:{self.port}/0"

    def flush(self):
        import redis

        with redis.Redis.from_url(self.url) as client:
            client.flushall()


class RedisWithTls(Redis):
    def prepare(self):
        make_certificate(self.folder)

    def argv(self):
        options = f"--port 0 --tls-port {self.port} --tls-auth-clients no"
        files = "--tls-cert-file fullchain.pem --tls-key-file key.pem"
        return [*super().argv(), *options.split(), *files.split()]


def make_certificate(folder):
    """Self-signed, for 127.0.0.1."""
    options = (
        "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=kandev "
        "-addext subjectAltName=IP:127.0.0.1 -keyout key.pem -out fullchain.pem"
    )
    subprocess.run([program("openssl"), *options.split()], cwd=folder, check=True)


@contextmanager
def servers():
    """Both, and the two settings that name them."""
    with Postgres() as postgres, Redis() as redis:
        yield postgres, redis, {"KANDEV_DATABASE_URL": postgres.url, "KANDEV_BROKER_URL": redis.url}
