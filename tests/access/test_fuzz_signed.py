"""Damaged checkpoints, and odd answers from an identity provider."""

import json
import time

import httpx
import jwt
import pytest
from cryptography.hazmat.primitives.asymmetric import ec

from headwater.access import checkpoints
from headwater.access.oidc import Attempt, Provider
from headwater.access.verification import restart_checkpoints, sign_checkpoint, verify_audit
from headwater.config.access import Oidc
from headwater.config.secrets import Secret
from headwater.model.errors import Unavailable
from tests.store.test_backup import change
from tests.support.fuzzing import fuzz

ISSUER = "https://id.example.com"


@pytest.mark.parametrize("backend", ["sqlite"], indirect=True)
def test_checkpoints(call):
    restart_checkpoints(call, "a test")
    change(call, "a")
    sign_checkpoint(call)
    change(call, "b")
    file = checkpoints.file_of(call)
    signed = checkpoints.read_all(call)

    def use(text):
        file.write_text(text)
        result = verify_audit(call)
        assert not result.intact or result.signed in (None, *signed)
        sign_checkpoint(call)

    def use_lines(lines):
        use("".join(json.dumps(line) + "\n" for line in (lines if isinstance(lines, list) else [lines])))

    text = file.read_text()
    fuzz(use, [text], cases=50)
    fuzz(use_lines, [list(map(json.loads, text.splitlines()))], cases=50)


def test_the_providers_answers(monkeypatch):
    key, attempt = ec.generate_private_key(ec.SECP256R1()), Attempt.new("/ui")
    claims = {"iss": ISSUER, "aud": "h", "sub": "1", "nonce": attempt.nonce, "email": "ann@example.com"}
    claims |= {"iat": int(time.time()), "exp": int(time.time()) + 86_400, "_claim_names": {"other": "src"}}
    endpoints = ("authorization_endpoint", "token_endpoint", "jwks_uri", "userinfo_endpoint")
    discovery = {name: f"{ISSUER}/{name}" for name in endpoints} | {"issuer": ISSUER}
    seed = {
        "openid-configuration": discovery
        | {"token_endpoint_auth_methods_supported": ["client_secret_basic"]},
        "token_endpoint": {"id_token": "SIGNED", "access_token": "a"},
        "jwks_uri": {
            "keys": [jwt.algorithms.ECAlgorithm.to_jwk(key.public_key(), as_dict=True) | {"use": "sig"}]
        },
        "userinfo_endpoint": {"sub": "1", "groups": ["a"], "region": "eu"},
        "claims": claims,
    }
    monkeypatch.setenv("OIDC_SECRET", "s")
    monkeypatch.setattr("ssl.create_default_context", lambda **_: None)

    def sign_in(answers):
        answers = answers if isinstance(answers, dict) else {}
        token = jwt.api_jws.encode(json.dumps(answers.get("claims")).encode(), key, "ES256")

        def answer(method, url, headers=None, **_):
            """Nothing is sent, but the request is built, since that is where a bad address fails."""
            name = httpx.Request(method, url, headers=headers).url.path.rpartition("/")[2]
            return httpx.Response(200, text=json.dumps(answers.get(name)).replace("SIGNED", token))

        monkeypatch.setattr(httpx, "request", answer)
        provider = Provider(Oidc(ISSUER, "h", Secret(env="OIDC_SECRET")))
        provider.address(attempt, "https://h.example.com")
        provider.person(attempt, "https://h.example.com", "code")

    fuzz(sign_in, [seed])
    with pytest.raises(Unavailable, match="InvalidURL"):
        sign_in(seed | {"openid-configuration": discovery | {"jwks_uri": f"{ISSUER}/\r"}})
