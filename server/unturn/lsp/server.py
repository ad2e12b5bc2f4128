"""Put the language server together."""

from unturn.lsp import commands, documents, lines
from unturn.lsp.session import Session
from unturn.lsp.stdio import serve_on_stdio


def serve(directory: str) -> None:
    session = Session(directory)
    for part in (commands, documents, lines):
        part.register(session)
    with session.cleanup:
        serve_on_stdio(session)
