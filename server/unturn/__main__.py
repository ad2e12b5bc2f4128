"""The `unturn` command."""

import sys


def main() -> None:
    # An agent waits for its hook around every tool call, so that goes around the parser.
    if sys.argv[1:2] == ["hook"] and not {"-h", "--help"} & {*sys.argv}:
        from unturn.cli.hook import hook

        hook(" ".join(sys.argv[2:]), ".")
    else:
        from unturn.cli import main

        main.main()


if __name__ == "__main__":
    main()
