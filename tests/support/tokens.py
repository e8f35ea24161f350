"""An OAuth service on loopback, shaped like Google's and Microsoft's. Dovecot asks it whether a token is good."""

import base64
import hashlib
import json
import secrets
from http.server import BaseHTTPRequestHandler
from urllib.parse import parse_qsl, urlencode, urlsplit

from support.loopback import Loopback


class TokenService(Loopback):
    """Every refresh token works once. `user` is whom tokens are issued for, and `lifetime` how long they last."""

    client_secret = "made up"

    def __init__(self):
        self.user, self.lifetime = None, 3600
        self.requests = []  # (path, parameters)
        self.access, self.refresh, self._challenges = {}, set(), {}
        self._polls = 0

    @property
    def url(self):
        return f"http://127.0.0.1:{self.port}"

    def serve(self, sock):
        _Handler(sock, ("127.0.0.1", 0), self)

    def authorize(self, asked):
        code = secrets.token_hex()
        self._challenges[code] = (asked["code_challenge"], asked["redirect_uri"])
        return f"{asked['redirect_uri']}?{urlencode({'code': code, 'state': asked['state']})}"

    def introspect(self, asked):
        user = self.access.get(asked.get("token"))
        return {"active": "true" if user else "false", "username": user or ""}

    def devicecode(self, asked):
        self._polls = 0
        codes = {"device_code": "for-the-device", "user_code": "ABCD-1234"}
        return codes | {"verification_uri": f"{self.url}/device", "interval": 0, "expires_in": 60}

    def token(self, asked):
        grant = asked["grant_type"].rpartition(":")[2]
        if grant == "authorization_code":
            proof = base64.urlsafe_b64encode(hashlib.sha256(asked["code_verifier"].encode()).digest()).rstrip(b"=")
            granted = self._challenges.pop(asked["code"], None) == (proof.decode(), asked["redirect_uri"])
        elif grant == "refresh_token":
            granted = asked["refresh_token"] in self.refresh
            self.refresh.discard(asked["refresh_token"])
        elif grant == "device_code":
            self._polls += 1
            if self._polls < 3:
                return {"error": "authorization_pending"}
            granted = asked["device_code"] == "for-the-device"
        else:
            granted = asked.get("client_secret") == self.client_secret
        if not granted:
            return {"error": "invalid_grant"}
        issued = {"access_token": secrets.token_hex(), "token_type": "Bearer", "expires_in": self.lifetime}
        self.access[issued["access_token"]] = self.user
        if grant != "client_credentials":
            issued["refresh_token"] = secrets.token_hex()
            self.refresh.add(issued["refresh_token"])
        return issued


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(302)
        self.send_header("Location", self._call(urlsplit(self.path).query))
        self.end_headers()

    def do_POST(self):
        answer = self._call(self.rfile.read(int(self.headers["Content-Length"])).decode())
        body = json.dumps(answer).encode()
        self.send_response(400 if "error" in answer else 200)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def _call(self, query):
        path, asked = urlsplit(self.path).path, dict(parse_qsl(query))
        self.server.requests.append((path, asked))
        name = path.rpartition("/")[2]
        return getattr(self.server, "authorize" if name == "auth" else name)(asked)

    def log_message(self, *_):
        pass
