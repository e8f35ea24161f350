"""Small IMAP and POP3 servers, for what Dovecot cannot be made to do. A test subclasses one to give it a quirk."""

import re
from dataclasses import dataclass, field

from support.loopback import Loopback


@dataclass
class Mail:
    raw: bytes
    flags: str = ""
    received: str = "03-Mar-2025 10:00:00 +0100"
    gmail_id: int = 0
    gmail_thread: int = 0


@dataclass
class Box:
    mail: dict = field(default_factory=dict)  # UID -> Mail
    validity: int = 1
    attributes: str = ""

    @classmethod
    def of(cls, *messages, **settings):
        return cls({uid: m if isinstance(m, Mail) else Mail(m) for uid, m in enumerate(messages, 1)}, **settings)


class NoError(Exception):
    """Raised by a command to answer NO with this text."""


class Scripted(Loopback):
    scheme = None

    def account(self, **settings):
        url = f"{self.scheme}://owner@127.0.0.1:{self.port}"
        return {"url": url, "password_command": "echo anything", "allow_plaintext": True, **settings}


class ScriptedImap(Scripted):
    """`boxes` maps a name, as LIST is to write it, to a Box. Each `do_VERB` yields untagged responses."""

    scheme = "imap"
    capabilities = "IMAP4rev1"
    greeting = "* OK ready"

    def __init__(self, boxes):
        self.boxes = boxes
        self.commands, self.downloads = [], []

    def serve(self, sock):
        session = {}
        sock.sendall(self.greeting.encode() + b"\r\n")
        for line in sock.makefile("rb"):
            tag, command = line.decode().rstrip("\r\n").split(" ", 1)
            self.commands.append(command)
            verb, _, arguments = command.removeprefix("UID ").partition(" ")
            answer, end = [], "OK done"
            try:
                for response in getattr(self, f"do_{verb}", self.unknown)(session, arguments):
                    answer.append(b"* " + (response if isinstance(response, bytes) else response.encode()))
            except NoError as refusal:
                end = f"NO {refusal}"
            sock.sendall(b"\r\n".join([*answer, f"{tag} {end}\r\n".encode()]))

    def unknown(self, session, arguments):
        raise NoError("unknown command")

    def do_CAPABILITY(self, session, arguments):
        yield f"CAPABILITY {self.capabilities}"

    def do_LOGIN(self, session, arguments):
        return ()

    def do_LOGOUT(self, session, arguments):
        yield "BYE"

    def do_LIST(self, session, arguments):
        for name, box in self.boxes.items():
            yield f'LIST ({box.attributes}) "/" {name}'

    def do_EXAMINE(self, session, arguments):
        box = next((box for name, box in self.boxes.items() if name.strip('"') == arguments.strip('"')), None)
        if box is None:
            raise NoError("[NONEXISTENT] no such folder")
        session["box"] = box
        yield f"{len(self.visible(session))} EXISTS"
        yield f"OK [UIDVALIDITY {box.validity}] valid"
        yield f"OK [UIDNEXT {max(box.mail, default=0) + 1}] next"

    def visible(self, session):
        return session["box"].mail

    def do_SEARCH(self, session, arguments):
        def matches(mail, key):
            return (f"\\{key.removeprefix('UN')}" in mail.flags.upper()) != key.startswith("UN")

        visible = self.visible(session).items()
        uids = (uid for uid, mail in visible if all(matches(mail, key) for key in arguments.split()))
        yield " ".join(["SEARCH", *map(str, uids)])

    def chosen(self, session, uid_set):
        visible, uids = self.visible(session), set()
        for part in uid_set.split(","):
            ends = [max(visible, default=0) if end == "*" else int(end) for end in part.split(":")]
            span = range(min(ends), max(ends) + 1)
            uids.update(filter(visible.__contains__, span) if len(span) < 999 else filter(span.__contains__, visible))
        return sorted(uids)

    def do_FETCH(self, session, arguments):
        uid_set, names = re.match(r"(\S+) \((.*?)\)", arguments).groups()
        for uid in self.chosen(session, uid_set):
            mail = session["box"].mail[uid]
            yield self.fetched(session, uid, b" ".join(self.item(name, uid, mail) for name in names.split()))

    def fetched(self, session, uid, items):
        return b"1 FETCH (%s)" % items

    def item(self, name, uid, mail):
        if name == "BODY.PEEK[]":
            self.downloads.append(mail.raw)
            return b"BODY[] {%d}\r\n%s" % (len(mail.raw), mail.raw)
        values = {
            "UID": uid,
            "FLAGS": f"({mail.flags})",
            "RFC822.SIZE": len(mail.raw),
            "INTERNALDATE": f'"{mail.received}"',
            "X-GM-MSGID": mail.gmail_id,
            "X-GM-THRID": mail.gmail_thread,
        }
        return f"{name} {values[name]}".encode()


class ScriptedPop3(Scripted):
    """`mail` is a list of (UIDL, bytes that end in CRLF). Each `do_VERB` returns a whole answer."""

    scheme = "pop3"
    capabilities = ("USER", "UIDL")

    def __init__(self, mail):
        self.mail = list(mail)
        self.commands = []

    def serve(self, sock):
        sock.sendall(b"+OK ready\r\n")
        for line in sock.makefile("rb"):
            self.commands.append(line.decode().strip())
            verb, _, argument = self.commands[-1].partition(" ")
            sock.sendall(self.answer(verb, argument))

    def answer(self, verb, argument):
        if verb in ("USER", "PASS", "RSET", "QUIT"):
            return b"+OK\r\n"
        return getattr(self, f"do_{verb}", lambda _: b"-ERR unknown command\r\n")(argument)

    @staticmethod
    def multiline(data):
        return b"+OK\r\n" + re.sub(rb"(?m)^\.", b"..", data) + b".\r\n"

    def lines(self, lines):
        return self.multiline("".join(f"{line}\r\n" for line in lines).encode())

    def do_CAPA(self, _):
        return self.lines(self.capabilities)

    def do_LIST(self, _):
        return self.lines(f"{number} {len(raw)}" for number, (_, raw) in enumerate(self.mail, 1))

    def do_UIDL(self, _):
        if "UIDL" not in self.capabilities:
            return b"-ERR unknown command\r\n"
        return self.lines(f"{number} {name}" for number, (name, _) in enumerate(self.mail, 1))

    def do_RETR(self, number):
        return self.multiline(self.mail[int(number) - 1][1])
