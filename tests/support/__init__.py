"""What tests share: made-up mail, the installed command, and real servers on loopback."""
