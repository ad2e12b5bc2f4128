"""Check what a client sent, and make a request of it."""

from typing import Annotated, Any

import msgspec

from unturn.errors import Failure
from unturn.protocol.requests import COMMANDS, INTERNAL, Option, Request, Travel, Undo, wire_name

_REQUESTS = COMMANDS | INTERNAL
_Number = Annotated[int, msgspec.Meta(le=2**53)]


def decode(command: object, options: object) -> Request:
    if not isinstance(command, str) or command not in _REQUESTS:
        raise Failure("usage", f"There is no command {command}.")
    if not isinstance(options, dict):
        raise Failure("usage", f"The options of {command} must be one object.")
    request_type = _REQUESTS[command]
    fields = {wire_name(field): field for field in request_type.fields}
    if unknown := options.keys() - fields.keys():
        hint = f"It takes: {', '.join(fields) or 'nothing'}."
        raise Failure("usage", f"{command} has no option {min(unknown)}.", hint)
    values = {}
    for key, field in fields.items():
        kind, spec = request_type.fields[field]
        if options.get(key) is not None:
            values[field] = _checked(key, options[key], kind, spec)
        elif spec.required:
            raise Failure("usage", f"{command} needs a {key}.")
    request = request_type(**values)
    if isinstance(request, Travel):
        _check_combination(request)
    return request


def _checked(key: str, value: object, kind: Any, spec: Option) -> object:
    try:
        value = msgspec.convert(value, kind)
        if type(value) is int and msgspec.convert(value, _Number) < spec.least:
            raise ValueError(f"it must be at least {spec.least}")
        for text in value if isinstance(value, list) else [value]:
            if spec.metavar in ("PATH", "FILE", "ID") and (not text or "\0" in str(text)):
                raise ValueError("it is empty or holds a NUL")
    except ValueError as error:
        raise Failure("usage", f"Wrong value for {key}: {error}.") from error
    return value


def _check_combination(request: Travel) -> None:
    if sum(choice is not None for choice in (request.turn, request.steps, request.to)) > 1:
        raise Failure("usage", "Give only one of TURN, -n and --to.")
    if isinstance(request, Undo) and request.newest:
        chosen = (request.turn, request.steps, request.to) != (None, None, None)
        if chosen or not request.paths:
            raise Failure(
                "usage", "--newest needs --path, and goes with none of TURN, -n and --to."
            )
    if request.force and request.markers:
        raise Failure("usage", "Give only one of --force and --markers.")
    if request.line is not None and len(request.paths) != 1:
        raise Failure("usage", "--line needs exactly one --path.")
