"""What Postkeep does with mail when asked: changes on the server, rules and deliveries."""
