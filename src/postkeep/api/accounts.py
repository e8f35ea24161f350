"""Accounts and their sign-in. Only these methods write the configuration."""

import os
import re
from collections.abc import Callable
from contextlib import suppress
from itertools import takewhile
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec
from typing_extensions import TypedDict

from postkeep.api.base import Facet
from postkeep.api.syncing import pick_accounts
from postkeep.config import file
from postkeep.config.accounts import Account
from postkeep.errors import SourceError, UsageError
from postkeep.store import checkpoints

if TYPE_CHECKING:
    from tomlkit import TOMLDocument

    from postkeep.sources.consumer import Endpoint

_NAME = re.compile(r"\w[\w .@+-]{0,99}")
_VARIABLE = re.compile(r"[A-Za-z_]\w*", re.ASCII)


class AccountInfo(TypedDict):
    name: str
    url: str
    enabled: bool
    sign_in: str  # env, file, command, keyring, google or microsoft


class AddedAccount(AccountInfo):
    advice: str | None  # what this provider asks of its users


class AccountList(TypedDict):
    accounts: list[AccountInfo]


class Accounts(Facet):
    def account_add(self, name: str, url: str, **settings: Any) -> AddedAccount:
        """Write `[accounts.NAME]`, with `settings` as its other keys. No server is contacted.

        For a big provider, `url` may be just the address.
        """
        import tomlkit

        from postkeep.sources import providers

        if not _NAME.fullmatch(name):
            raise UsageError("An account's name is made of letters, digits, spaces and `. @ + - _`, such as `work`.")
        keys = {key: _written(key, value) for key, value in settings.items() if value not in (None, (), [])}
        provider = None if "://" in url else providers.by_address(url.strip(), keys.get("oauth"))
        if provider and re.fullmatch(r"[^@:\s]+@[^@:\s]+", url.strip()):
            url = provider.url(url.strip())
            if provider.oauth and not any(key.startswith("password_") for key in keys):
                keys["oauth"] = provider.oauth
        elif "://" not in url:
            raise UsageError("That address's server is not known. Give a URL instead: imaps://user@host[:port]")
        keys = {"url": url.strip(), **keys}
        account = file.convert({"accounts": {name: keys}}, "the new account").accounts[name]
        with file.editing(self._config_file()) as document:
            if name in document.get("accounts", {}):
                raise UsageError(f"The account `{name}` exists. Edit it in {file.FILE_NAME}, or remove it first.")
            defaults = msgspec.structs.asdict(Account(account.url)) | {"url": None}
            table = {key: value for key, value in keys.items() if value != defaults[key]}
            document.setdefault("accounts", tomlkit.table(is_super_table=True))[name] = table
        provider = provider or providers.by_host(account.server.host)
        settled = account.oauth and account.client_id
        advice = f"{provider.name}: {provider.needs}." if provider and not settled else None
        return {**_info(name, account), "advice": advice}

    def account_list(self) -> AccountList:
        return {"accounts": [_info(name, account) for name, account in self._engine.config.accounts.items()]}

    def account_remove(self, name: str) -> AccountInfo:
        """Take an account out of the configuration, and drop its saved secret. Its mail is kept."""
        from postkeep.sources import credentials

        endpoint = self._endpoint(name)
        with file.editing(self._config_file()) as document:
            _remove_table(document, name)
        server = endpoint.account.server
        others = (other.server for other in self._engine.config.accounts.values())
        shared = any((other.user, other.host) == (server.user, server.host) for other in others)
        with suppress(SourceError):
            credentials.discard(endpoint, keep_password=shared)
        self._forgive(name)
        return _info(name, endpoint.account)

    def account_login(
        self,
        name: str,
        *,
        password: str | None = None,
        device: bool = False,
        show: Callable[[str, str | None], None] = print,
    ) -> AccountInfo:
        """Sign in with OAuth, or save `password` in the system's keyring.

        For OAuth, `show` gets the address that the owner has to open and, with `device`, the code to type there.
        """
        from postkeep.sources import credentials

        endpoint = self._endpoint(name)
        info = _info(name, endpoint.account)
        if endpoint.account.oauth:
            from postkeep.sources import oauth

            oauth.login(endpoint, credentials.client_secret(endpoint), show, device)
        elif info["sign_in"] != "keyring":
            raise UsageError(f"`{name}` has its password by password_{info['sign_in']}, so it needs no login.")
        elif not password:
            raise UsageError("Give the password that is to be saved in the keyring.")
        else:
            credentials.save_password(endpoint, password)
        self._forgive(name)
        return info

    def _endpoint(self, name: str) -> "Endpoint":
        from postkeep.sources.consumer import Endpoint

        config = self._engine.config
        pick_accounts([name], list(config.accounts))
        return Endpoint(name, config.accounts[name], self._engine.home, config.sync.timeout)

    def _config_file(self) -> Path:
        if self._engine.config_path is None:
            raise UsageError("This configuration was given as a value, so there is no file to write accounts to.")
        file.make_home(self._engine.home)
        return self._engine.config_path

    def _forgive(self, name: str) -> None:
        if self._engine.exists:
            with self._engine.store.write() as db:
                checkpoints.forgive(db, name)


def _written(key: str, value: Any) -> Any:
    if key.endswith("_file"):  # a service starts in another folder than the owner's shell
        return str(Path(os.fspath(value)).expanduser().absolute())
    if key.endswith("_env") and not _VARIABLE.fullmatch(value):
        raise UsageError(f"--{key.replace('_', '-')} takes the name of a variable, without `$`, and not the secret.")
    return value


def _info(name: str, account: Account) -> AccountInfo:
    return {"name": name, "url": account.url, "enabled": account.enabled, "sign_in": account.sign_in}


def _remove_table(document: "TOMLDocument", name: str) -> None:
    """tomlkit counts the comments above the next table as part of this one, so they are put back."""
    import tomlkit

    before = tomlkit.dumps(document)
    del document["accounts"][name]
    after = tomlkit.dumps(document)
    lines, kept = before.splitlines(keepends=True), after.splitlines(keepends=True)
    tail = sum(takewhile(bool, map(str.__eq__, reversed(lines), reversed(kept))))  # lines that stayed at the end
    comments = list(takewhile(lambda line: line.lstrip()[:1] in ("#", ""), lines[-tail - 1 :: -1]))[::-1]
    if "".join(comments).strip():
        restored = [*kept[: len(kept) - tail], *comments, *kept[len(kept) - tail :]]
        document.body[:] = tomlkit.parse("".join(restored)).body
