from kenshot.cli.main import main

main(prog_name="kenshot")
