"""Put the language server together."""

from unturn.lsp import commands, documents, lines
from unturn.lsp.session import Session


def serve(directory: str) -> None:
    session = Session(directory)
    for part in (commands, documents, lines):
        part.register(session)
    with session.cleanup:
        session.start_io()
