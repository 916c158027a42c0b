import time
from contextlib import contextmanager

import httpx
import jwt
import pytest
from cryptography.hazmat.primitives.asymmetric import rsa

from headwater.access.oidc import Provider, person_in
from headwater.access.tokens import create_token, revoke_token, rotate_token
from headwater.access.trail import list_audit
from headwater.config.access import Oidc
from headwater.model.errors import Unauthenticated
from tests.support.access import bearer, with_access
from tests.support.needs import free_port
from tests.support.oidc import SECRET, log_in, running_provider
from tests.support.server import in_process
from tests.support.stores import contents

SESSION = "/api/v1/session"
on_sqlite = pytest.mark.parametrize("backend", ["sqlite"], indirect=True)


def test_a_token_opens_a_session_that_needs_its_csrf_token(call, http):
    assert http.get(SESSION).json()["sign_in_required"] is False
    token = create_token(call, "ops", "admin, consumer@sales").token
    assert http.get(SESSION).json()["name"] is None
    assert http.post(SESSION, json={"token": "hw_wrong"}).status_code == 401
    reply = http.post(SESSION, json={"token": token})
    assert {"HttpOnly", "SameSite=lax"} <= set(reply.headers["set-cookie"].split("; "))
    me, cookie = http.get(SESSION).json(), http.cookies["headwater_session"]
    assert me == reply.json() and me["roles"][1] == {"role": "consumer", "domain": "sales"}
    assert cookie not in repr(contents(call.store))

    def change(**headers):
        return http.post("/api/v1/lineage/rebuild", headers=headers).status_code

    own = {"X-CSRF-Token": me["csrf_token"]}
    assert [
        change(),
        change(**{"X-CSRF-Token": "0" * 64}),
        change(**own, Origin="https://other.example"),
    ] == [403] * 3
    assert change(**own) == 200
    assert http.post(f"{SESSION}/end").status_code == 403
    assert http.post(f"{SESSION}/end", headers=own).json()["name"] is None
    again = http.get("/api/v1/datasets", headers={"Cookie": f"headwater_session={cookie}"})
    assert (again.status_code, "Basic" in again.headers["WWW-Authenticate"]) == (401, False)
    assert [r.action for r in list_audit(call, "session.*").records] == ["session.closed", "session.opened"]


@on_sqlite
def test_a_session_ends_with_its_time_or_its_token(call, http, clock):
    token = create_token(call, "ann", "reader").token
    for end in (lambda: clock.advance("13h"), lambda: revoke_token(call, "ann")):
        http.post(SESSION, json={"token": token})
        assert http.get("/api/v1/datasets").status_code == 200
        end()
        assert http.get("/api/v1/datasets").status_code == 401


def test_a_service_account_expires_and_rotates(call, http, clock):
    def works(*made):
        return [http.get("/api/v1/datasets", headers=bearer(one.token)).status_code == 200 for one in made]

    old = create_token(call, "ci", "producer@sales", groups=("order-team",), expires_in="30d")
    new = rotate_token(call, "ci", "2h")
    assert works(old, new) == [True, True]
    assert http.get(SESSION, headers=bearer(new.token)).json()["groups"] == ["order-team"]
    clock.advance("3h")
    assert works(old, new) == [False, True]
    clock.advance("30d")
    assert works(new) == [False]


@pytest.fixture(scope="module")
def issuer():
    with running_provider(f"http://127.0.0.1{SESSION}/oidc/callback") as address:
        yield address


@pytest.fixture
def behind(call, issuer, monkeypatch):
    monkeypatch.setenv("OIDC_SECRET", SECRET)

    @contextmanager
    def serving(**changes):
        oidc = {"issuer": issuer, "client_id": "headwater", "client_secret": {"env": "OIDC_SECRET"}} | changes
        members = [
            {"roles": ["steward@payments"], "groups": ["payments-team"]},
            {"roles": ["auditor"], "names": ["ann@*"]},
        ]
        with in_process(with_access(call, oidc=oidc, members=members)) as http:
            http.follow_redirects = False
            yield http

    return serving


def come_back(http, name, next="/ui"):
    return log_in(http.get(f"{SESSION}/oidc", params={"next": next}).headers["location"], name)


@on_sqlite
@pytest.mark.parametrize(
    "client", [{}, {"client_id": "public", "client_secret": None}], ids=["secret", "public"]
)
def test_signing_in_with_a_real_provider(behind, client):
    with behind(**client) as http:
        assert http.get("/api/v1/datasets").status_code == 401
        callback = come_back(http, "ann", "/ui/datasets?q=a")
        attempt = dict(http.cookies)
        assert http.get(callback).headers["location"] == "/ui/datasets?q=a"
        me = http.get(SESSION).json()
        assert (me["name"], me["regions"], me["oidc"]) == ("user:ann@example.com", ["eu"], True)
        assert [role["role"] for role in me["roles"]] == ["steward", "auditor"]
        assert http.get("/api/v1/audit").status_code == 200
        http.cookies = attempt
        assert "invalid_grant" in http.get(callback).text


@on_sqlite
def test_somebody_with_no_role_gets_in_and_may_do_nothing(behind):
    with behind() as http:
        assert http.get(come_back(http, "bob", "//other.example/ui")).headers["location"] == "/ui"
        reply = http.get("/api/v1/datasets")
        assert (reply.status_code, "bob@example.com has no role" in reply.text) == (403, True)


@on_sqlite
def test_sign_ins_that_must_fail(behind, call):
    with behind() as http:
        assert "not verified" in http.get(come_back(http, "eve")).text
        assert "sent no email" in http.get(come_back(http, "nameless")).text
        first, second = come_back(http, "ann"), come_back(http, "ann")
        page = http.get(first, headers={"Accept": "text/html"})
        assert (page.status_code, "another browser" in page.text, "<h1>" in page.text) == (401, True, True)
        # The first attempt's code, under the second's state: PKCE refuses it.
        mixed = httpx.URL(second).copy_set_param("code", httpx.URL(first).params["code"])
        assert "invalid_grant" in http.get(str(mixed)).text
        assert http.get(SESSION).json()["name"] is None
    assert len(list_audit(call, "denied").records) == 4
    with behind(issuer=f"http://127.0.0.1:{free_port()}") as http:
        assert http.get(f"{SESSION}/oidc").status_code == 503


@on_sqlite
@pytest.mark.parametrize("fault", [None, "key", "none", "aud", "iss", "nonce", "exp"])
def test_the_id_token_is_checked(behind, monkeypatch, fault):
    """The provider's own answer, signed again under a key that it is made to publish."""
    trusted, other = (rsa.generate_private_key(65537, 2048) for _ in range(2))
    ask = Provider._ask

    def altered(self, method, url, **request):
        body = ask(self, method, url, **request)
        if "keys" in body:
            return {"keys": [jwt.algorithms.RSAAlgorithm.to_jwk(trusted.public_key(), as_dict=True)]}
        if "id_token" in body:
            claims = jwt.decode(body["id_token"], options={"verify_signature": False})
            claims |= {fault: time.time() - 3600 if fault == "exp" else "other"} if fault in claims else {}
            key, algorithm = (
                (None, "none") if fault == "none" else (other if fault == "key" else trusted, "RS256")
            )
            body["id_token"] = jwt.encode(claims, key, algorithm)
        return body

    monkeypatch.setattr(Provider, "_ask", altered)
    with behind() as http:
        assert http.get(come_back(http, "ann")).status_code == (401 if fault else 303)


@on_sqlite
def test_the_client_names_itself_once_and_a_busy_provider_is_no_refusal(behind, call, monkeypatch):
    send, redeemed = httpx.request, []

    def busy_token_endpoint(method, url, **request):
        if method == "GET":
            return send(method, url, **request)
        redeemed.append(request)
        return httpx.Response(429, json={"error": "too_many_requests"})

    monkeypatch.setattr(httpx, "request", busy_token_endpoint)
    with behind() as http:
        reply = http.get(come_back(http, "ann"), headers={"Accept": "text/html"})
    assert (reply.status_code, reply.headers["Retry-After"], list_audit(call, "denied").records) == (
        503,
        "1",
        [],
    )
    assert redeemed[0]["auth"] and not {"client_id", "client_secret"} & set(redeemed[0]["data"])


def test_groups_that_are_only_linked_to_are_not_taken_for_none():
    claims = {"email": "ann@example.com", "_claim_names": {"groups": "src1"}}
    settings = Oidc("https://id.example.com", "headwater")
    with pytest.raises(Unauthenticated, match="left out your groups"):
        person_in(claims, settings)
    assert person_in(claims | {"groups": ["a"]}, settings).groups == ("a",)
