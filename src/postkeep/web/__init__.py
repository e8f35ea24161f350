"""What `postkeep serve` answers: MCP, REST, metrics and the page, all behind one gate."""
