from nwaas.cli import main

main(prog_name="nwaas")
