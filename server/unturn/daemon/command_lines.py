"""Answer a command line that came as it was typed."""

from collections.abc import Callable

from unturn.daemon.failures import as_failure
from unturn.errors import Failure, Result
from unturn.protocol.arguments import options_of, parser_for
from unturn.protocol.channel import Message
from unturn.protocol.requests import COMMANDS
from unturn.protocol.wire import COMMAND_LINE, RELAYED
from unturn.report.printout import Screen, exit_status


class CommandLine:
    def __init__(self, message: bytes) -> None:
        """Raises ValueError for nonsense."""
        fields = message.removeprefix(COMMAND_LINE).decode(errors="surrogatepass").split("\0")
        self._directory, self._screen, self._command, *self._words = fields
        if self._command not in RELAYED or len(self._screen.split()) != 4:
            raise ValueError(self._command)
        self.wants_progress = Screen.of(self._screen, False).errors.kind != "file"

    def answer(self, act: Callable[[Message], Result]) -> list[bytes]:
        command, request = self._command, COMMANDS[self._command]
        try:
            parsed = parser_for(command, with_json=True).parse_args(self._words)
        except Failure:
            return [b""]
        options, screen = options_of(request, parsed), Screen.of(self._screen, parsed.json)
        result = act({"command": command, "options": options, "directory": self._directory})
        try:
            printout = screen.printout(command, options, result)
        except Exception as error:
            result = as_failure(error, f"printing the result of {command}").result()
            printout = screen.printout(command, options, result)
        return [b"%d" % exit_status(command, result), *printout]
