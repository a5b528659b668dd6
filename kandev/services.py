"""The processes that `kandev up` starts: `python -m kandev.services web HOST PORT` or `worker`."""

import sys
from typing import Any

from kandev.children import exit_with_parent
from kandev.cli import main


def serve_web(host: str, port: str) -> None:
    import uvicorn

    class Server(uvicorn.Server):
        async def shutdown(self, sockets: Any = None) -> None:
            from kandev.events import stopping

            stopping.set()
            await super().shutdown(sockets)

    # No access log: it would hold sign-in links.
    config = uvicorn.Config(
        "kandev.asgi:application",
        host=host,
        port=int(port),
        lifespan="off",
        log_config=None,
        access_log=False,
        timeout_graceful_shutdown=2,
    )
    Server(config).run()


if __name__ == "__main__":
    exit_with_parent()
    if sys.argv[1] == "web":
        serve_web(*sys.argv[2:])
    else:
        main()
