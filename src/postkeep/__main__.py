from postkeep.cli import main

main()
