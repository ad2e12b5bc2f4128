import pytest_lsp

from tests.support.editor import SERVER, greet


@pytest_lsp.fixture(config=SERVER)
async def editor(lsp_client: pytest_lsp.LanguageClient, project):
    await greet(lsp_client, project.root)
    yield
    await lsp_client.shutdown_session()


@pytest_lsp.fixture(config=SERVER)
async def stranger(lsp_client: pytest_lsp.LanguageClient):
    """A second editor, which the test greets."""
    yield
    await lsp_client.shutdown_session()
