"""Who is let in, from where, and how often."""

import pytest
from support.agent import over_http
from support.programs import wait_until

CLOSED = [
    "/", "/overview", "/spam", "/messages/x", "/messages/x/html", "/static/page.js", "/api/search", "/api/status",
    "/openapi.json", "/metrics", "/mcp", "/nothing", "/sign-in/../api/search", "/healthz/",
]  # fmt: skip


def test_only_healthz_and_the_sign_in_page_are_open(server):
    for client in (server.client(), server.client("pkt_wrong")):
        assert [client.get(path).status_code for path in ("/healthz", "/sign-in")] == [200, 200]
        for path in CLOSED:
            answer = client.get(path)
            assert answer.status_code == 401 and answer.headers["WWW-Authenticate"].startswith("Bearer"), path
        assert client.post("/mcp", json={}).status_code == client.post("/api/messages").status_code == 401


@pytest.mark.parametrize("mode", ["auto", "legacy"])
def test_a_token_serves_mcp_within_its_scope_until_the_moment_it_is_revoked(server, mode):
    token = server.new_token(f"agent-{mode}", hidden_folders=["Private"], grants=["set_flags"])
    with over_http(server.url, token, mode=mode) as agent:
        assert "set_flags" in agent.tools() and "move_mail" not in agent.tools()
        assert agent("search_mail", query="marigold")["total"] == 1
        assert "No message" in agent.refused("read_mail", id=server.id("diagnosis"))
    wait_until(lambda: server.keep.audit(caller=f"agent-{mode}", message=server.id("marigold"))["entries"])
    server.keep.token_revoke(f"agent-{mode}")
    client = server.client(token)
    assert client.post("/mcp", json={}).status_code == client.get("/api/search").status_code == 401


@pytest.mark.parametrize("path", ["/healthz", "/sign-in", "/api/search", "/mcp", "/"])
def test_host_and_origin_are_checked_on_every_route(server, reader, path):
    for host in ("evil.example", "localhost.evil.example", "evil.example@localhost", "192.0.2.1", "["):
        assert reader.get(path, headers={"Host": host}).status_code == 421
    for origin in ("https://evil.example", "null", "http://127.0.0.1:1", "https://mail.example:8443"):
        assert reader.get(path, headers={"Origin": origin}).status_code == 403
    for headers in ({"Origin": server.url}, {"Host": "mail.example"}, {"Origin": "https://mail.example"}):
        assert reader.get(path, headers=headers).status_code in (200, 405)


def test_the_printed_link_works_once_and_becomes_a_guarded_cookie(server):
    owner = server.client()
    cookie = owner.get(server.link).headers["Set-Cookie"].lower()
    assert "httponly" in cookie and "samesite=strict" in cookie and owner.get("/overview").status_code == 200
    again = server.client().get(server.link)
    assert again.status_code == 401 and "Set-Cookie" not in again.headers
    kept = dict(owner.cookies)
    owner.post("/sign-out", headers={"Origin": server.url})
    owner.cookies.update(kept)
    assert owner.get("/overview").status_code == 401


def test_a_change_with_the_cookie_must_come_from_the_page(server):
    owner, path = server.owner(), f"/spam/mark/{server.id('rotterdam from:kim')}"
    assert owner.post(path, data={"spam": 1}, headers={"Origin": "https://evil.example"}).status_code == 403
    del owner.headers["Origin"]
    assert owner.post(path, data={"spam": 1}).status_code == 403
    assert server.keep.count("rotterdam from:kim")["count"] == 1


def test_a_token_is_not_the_owner(server):
    client = server.client(server.new_token(grants=["originals", "ingest", "set_flags"], hidden_folders=["Private"]))
    assert [client.get(path).status_code for path in ("/overview", "/spam", "/spam/run?account=local")] == [403] * 3
    assert client.post(f"/spam/mark/{server.id('marigold')}", data={"spam": 1}).status_code == 403
    page = client.get("/").text
    assert "Planks" in page and "Private" not in page and "Results" not in page


def test_a_body_over_the_limit_is_refused_whether_or_not_its_length_is_declared(reader):
    headers = {"Accept": "application/json, text/event-stream", "Content-Type": "application/json"}
    assert reader.post("/mcp", content=b" " * (5 << 20), headers=headers).status_code == 413
    assert reader.post("/mcp", content=(b" " * (1 << 20) for _ in range(5)), headers=headers).status_code == 413
