from unturn.cli.main import main

main()
