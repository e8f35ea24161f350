"""The MCP server: tools that call the facade within a scope."""
