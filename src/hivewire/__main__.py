from hivewire.cli.main import main

main()
