"""The process of our own Prefect server, on a socket that its parent has already bound."""

import gc
import socket
import sys


def main() -> None:
    gc.disable()  # Start-up makes millions of objects that all stay.
    import uvicorn
    from prefect.server.api.server import create_app

    app = create_app()
    gc.freeze()
    gc.enable()
    config = uvicorn.Config(app, log_level="warning", lifespan="on")
    uvicorn.Server(config).run(sockets=[socket.socket(fileno=int(sys.argv[1]))])


if __name__ == "__main__":
    main()
