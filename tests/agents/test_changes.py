"""Changes by grant, and hiding, against a real server."""

import pytest
import tomlkit
from support.mail import github_token, message

CALLS = {"set_flags": {"ids": ["x"], "read": True}, "move_mail": {"ids": ["x"], "to": "x"}, "save_draft": {"body": "x"}}


@pytest.fixture
def allow(configure, mailbox):
    return lambda **mcp: configure(tomlkit.dumps({"accounts": {"home": mailbox.account()}, "mcp": mcp}))


@pytest.mark.parametrize("grant", CALLS)
def test_without_its_own_grant_a_tool_is_neither_listed_nor_callable(agent, configure, grant):
    configure(f'[mcp]\ngrants = ["{grant}"]')
    assert set(agent.tools()) & set(CALLS) == {grant}
    for other in set(CALLS) - {grant}:
        assert f"`{other}` grant" in agent.refused(other, **CALLS[other])


def test_granted_tools_change_the_server_and_a_draft_with_a_secret_is_refused(agent, allow, mailbox, keep):
    [uid] = mailbox.add(message(message_id="<asked@shop.example>"))
    mailbox.create("Drafts", "Done")
    allow(grants=list(CALLS))
    keep.sync()
    id = agent("search_mail")["hits"][0]["id"]
    agent("read_mail", id=id)
    assert mailbox.flags() == {uid: set()}
    agent("set_flags", ids=id, read=True, flagged=None)
    assert mailbox.flags() == {uid: {"\\Seen"}}
    agent("move_mail", ids=[id], to="Done")
    assert mailbox.messages() == {} and len(mailbox.messages("Done")) == 1
    assert github_token() not in agent.refused("save_draft", reply_to=id, body=f"Use {github_token()}")
    agent("save_draft", reply_to=id, body="Thank you.", subject=None, to=None)
    [draft] = mailbox.messages("Drafts").values()
    assert b"In-Reply-To: <asked@shop.example>" in draft and b"kim@shop.example" in draft


def test_hiding_follows_a_folder_that_is_renamed_on_the_server(agent, allow, mailbox, keep):
    mailbox.add(message("Open", subject="Open"))
    mailbox.add(message("Closed", subject="Closed"), folder="Private")
    allow(hidden_folders=["Private"])
    keep.sync()
    mailbox.rename("Private", "Personal")
    mailbox.add(message("Later", subject="Later"), folder="Personal")
    keep.sync()
    assert keep.count()["count"] == 3
    assert [hit["subject"] for hit in agent("search_mail", query="in:anywhere")["hits"]] == ["Open"]
    assert "Personal" not in str(agent("list_accounts"))
