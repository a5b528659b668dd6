"""The processes that `kandev up` starts: `python -m kandev.services web HOST PORT` or `worker`."""

import sys

from kandev.children import exit_with_parent
from kandev.cli import main


def serve_web(host: str, port: str) -> None:
    import uvicorn

    # No access log: it would hold sign-in links.
    uvicorn.run(
        "kandev.asgi:application",
        host=host,
        port=int(port),
        lifespan="off",
        log_config=None,
        access_log=False,
        timeout_graceful_shutdown=2,
    )


if __name__ == "__main__":
    exit_with_parent()
    if sys.argv[1] == "web":
        serve_web(*sys.argv[2:])
    else:
        main()
