from rpatrig.cli.main import main

main()
