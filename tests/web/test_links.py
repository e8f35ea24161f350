"""Following the page's own links."""

import html
import re

from support.mail import message
from support.serving import Serving


def test_long_lists_and_threads_page_to_their_end(home, configure, add):
    configure("[embedding]\nbackground = false\n")
    add(*(message(f"Reply number{n}x", references="<root@x>", subject=f"Part number{n}x") for n in range(55)))
    add(*(message(subject=f"Offer number{n}x") for n in range(55)), folder="Junk")
    with Serving(home) as server:
        owner = server.owner()
        first = server.client(server.token).get("/api/search?q=reply").json()["hits"][0]["id"]
        for path in ("/?q=reply", "/spam", f"/messages/{first}?offset=0", f"/messages/{first}?offset=0&original=1"):
            seen, pages = set(), 0
            while path:
                text = owner.get(path).raise_for_status().text
                seen, pages = seen | set(re.findall(r"number\d+x", text)), pages + 1
                following = re.search(r'rel="next" href="([^"]+)"', text)
                path = following and html.unescape(following[1])
            assert len(seen) == 55 and pages > 1
