"""The MCP server: tools over the facade, on stdio and Streamable HTTP."""
