"""Where mail comes from. A source yields descriptors, parses no mail and touches no database."""
