"""What agents and listeners may do."""

from postkeep.config.section import Section


class Mcp(Section, frozen=True):
    pass


class Serve(Section, frozen=True):
    pass
