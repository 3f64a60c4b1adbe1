from git_diffbisect.cli.main import main

main()
