"""The HTTP server: the web page, the REST API and MCP."""
