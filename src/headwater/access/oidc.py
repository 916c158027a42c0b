"""OpenID Connect's code flow with PKCE, against the one provider that the configuration names."""

import base64
import hashlib
import secrets
import ssl
from typing import Any
from urllib.parse import quote, urlencode

import httpx
import jwt
from msgspec import Struct

from headwater.access.sessions import Person
from headwater.config.access import Oidc, is_safe_address
from headwater.model.errors import InvalidInput, Unauthenticated, Unavailable

_ALGORITHMS = ["RS256", "RS384", "RS512", "PS256", "PS384", "PS512", "ES256", "ES384", "ES512", "EdDSA"]
_CLOCK_SKEW_SECONDS = 60
_TIMEOUT_SECONDS = 10


class Attempt(Struct, frozen=True):
    """What the browser keeps while it is away at the provider."""

    state: str
    nonce: str
    verifier: str
    destination: str

    @classmethod
    def new(cls, destination: str) -> "Attempt":
        return cls(
            secrets.token_urlsafe(24), secrets.token_urlsafe(24), secrets.token_urlsafe(48), destination
        )


class Provider:
    def __init__(self, settings: Oidc) -> None:
        self._settings = settings
        self._discovered: dict[str, Any] = {}

    def address(self, attempt: Attempt, callback: str) -> str:
        digest = hashlib.sha256(attempt.verifier.encode()).digest()
        query = {
            "response_type": "code",
            "client_id": self._settings.client_id,
            "redirect_uri": callback,
            "scope": " ".join(dict.fromkeys(("openid", *self._settings.scopes))),
            "state": attempt.state,
            "nonce": attempt.nonce,
            "code_challenge": base64.urlsafe_b64encode(digest).rstrip(b"=").decode(),
            "code_challenge_method": "S256",
        }
        endpoint = self._endpoint("authorization_endpoint")
        return f"{endpoint}{'&' if '?' in endpoint else '?'}{urlencode(query)}"

    def person(self, attempt: Attempt, callback: str, code: str) -> Person:
        tokens = self._redeem(attempt, callback, code)
        claims = self._verified(str(tokens.get("id_token")), attempt.nonce)
        if "userinfo_endpoint" in self._discovered and tokens.get("access_token"):
            bearer = {"Authorization": f"Bearer {tokens['access_token']}"}
            details = self._ask("GET", self._endpoint("userinfo_endpoint"), headers=bearer)
            if details.get("sub") == claims["sub"]:
                claims = details | claims
        return person_in(claims, self._settings)

    def _redeem(self, attempt: Attempt, callback: str, code: str) -> dict[str, Any]:
        client, secret = self._settings.client_id, self._settings.client_secret
        form = {"grant_type": "authorization_code", "code": code, "redirect_uri": callback}
        form["code_verifier"] = attempt.verifier
        endpoint, auth = self._endpoint("token_endpoint"), None
        methods = self._discovered.get("token_endpoint_auth_methods_supported") or ["client_secret_basic"]
        if secret and "client_secret_basic" in _texts(methods):
            # Okta refuses a client that is named in the form as well.
            auth = (quote(client, safe=""), quote(secret.reveal(), safe=""))
        else:
            form |= {"client_id": client} | ({"client_secret": secret.reveal()} if secret else {})
        return self._ask("POST", endpoint, data=form, auth=auth)

    def _verified(self, token: str, nonce: str) -> dict[str, Any]:
        """Keys are fetched for each sign-in, so a rotation needs no restart."""
        published, client = self._ask("GET", self._endpoint("jwks_uri")), self._settings.client_id
        try:
            header = jwt.get_unverified_header(token)
            keys = [key for key in jwt.PyJWKSet.from_dict(published).keys if key.public_key_use != "enc"]
            key = next((key for key in keys if header.get("kid") in (None, key.key_id)), None)
            if key is None:
                raise jwt.InvalidKeyError
            claims: dict[str, Any] = jwt.decode(
                token,
                key.key,
                _ALGORITHMS,
                audience=client,
                issuer=self._discovered["issuer"],
                leeway=_CLOCK_SKEW_SECONDS,
                options={"require": ["exp", "iat", "sub"]},
            )
        except (jwt.PyJWTError, TypeError, ValueError) as error:
            raise Unauthenticated(
                f"The provider's ID token is not valid ({type(error).__name__}). "
                "Ask an admin to check access.oidc and the server's clock."
            ) from None
        if claims.get("nonce") != nonce or claims.get("azp", client) != client:
            raise Unauthenticated("The provider's ID token belongs to another sign-in. Sign in again.")
        return claims

    def _endpoint(self, name: str) -> str:
        if not self._discovered:
            issuer = self._settings.issuer.rstrip("/")
            found = self._ask("GET", f"{issuer}/.well-known/openid-configuration")
            if str(found.get("issuer")).rstrip("/") != issuer:
                raise Unavailable("The identity provider calls itself otherwise. Correct access.oidc.issuer.")
            self._discovered = found
        if not is_safe_address(address := str(self._discovered.get(name))):
            raise Unavailable(f"The identity provider names no https:// {name}. Check access.oidc.issuer.")
        return address

    def _ask(self, method: str, url: str, **request: Any) -> dict[str, Any]:
        try:
            trust = ssl.create_default_context(cafile=self._settings.ca_file)
        except OSError:
            raise InvalidInput(
                "access.oidc.ca_file cannot be read as PEM certificates. Correct it."
            ) from None
        try:
            reply = httpx.request(method, url, verify=trust, timeout=_TIMEOUT_SECONDS, **request)
            body = reply.json()
        except (httpx.HTTPError, httpx.InvalidURL, ValueError, RecursionError) as error:
            raise Unavailable(
                f"The identity provider gave no usable answer ({type(error).__name__}). "
                "Try again, or ask an admin to check access.oidc."
            ) from None
        if reply.status_code == 429 or reply.is_server_error:
            raise Unavailable(
                f"The identity provider is busy or down ({reply.status_code}). Try again shortly."
            )
        if reply.is_success and isinstance(body, dict):
            return body
        raise refusal(body.get("error") if isinstance(body, dict) else None)


def refusal(code: object) -> Unauthenticated:
    """Only the standard's error code is repeated; anything else may be somebody's own words."""
    named = f" ({code})" if isinstance(code, str) and len(code) < 40 and code.isidentifier() else ""
    return Unauthenticated(f"The identity provider refused the sign-in{named}. Try again, or ask an admin.")


def person_in(claims: dict[str, Any], settings: Oidc) -> Person:
    name = _claim(claims, settings.name_claim)
    if not (isinstance(name, str) and name and name.isprintable()):
        raise Unauthenticated(
            f"The identity provider sent no {settings.name_claim}. "
            "Ask an admin to check access.oidc.scopes and name_claim."
        )
    if settings.name_claim == "email":
        if claims.get("email_verified") in (False, "false"):
            raise Unauthenticated("The identity provider has not verified your email address. Verify it.")
        name = name.lower()
    elsewhere = claims.get("_claim_names")
    if isinstance(elsewhere, dict) and settings.groups_claim in elsewhere.keys() - claims.keys():
        # Going on without them would lift every rule that denies something to a group.
        raise Unauthenticated(
            "The identity provider left out your groups, as Entra ID does past 200. "
            "Ask an admin to have it send only the groups that are assigned to this application."
        )
    groups, regions = (_texts(_claim(claims, key)) for key in (settings.groups_claim, settings.region_claim))
    return Person(name, groups, regions)


def _claim(claims: Any, name: str) -> Any:
    """A dotted name reaches inside, as in `realm_access.roles`."""
    if not isinstance(claims, dict):
        return None
    outer, dot, inner = name.partition(".")
    return claims[name] if name in claims else _claim(claims.get(outer), inner) if dot else None


def _texts(value: Any) -> tuple[str, ...]:
    given = value if isinstance(value, list) else [value]
    return tuple(one for one in given if isinstance(one, str) and one.isprintable())
