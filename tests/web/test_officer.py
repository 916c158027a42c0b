"""A privacy officer who signs in at a real identity provider, and meets a plan that has doubts."""

import json

import httpx
import pytest
from playwright.sync_api import expect

from tests.support.erasure import ANN, BOB, Estate
from tests.support.events import DB
from tests.support.needs import free_port, wait_until
from tests.support.oidc import SECRET, running_provider
from tests.support.server import running_server
from tests.web.conftest import PATIENCE
from tests.web.test_journeys import button, row


@pytest.fixture
def estate(call, clock, tmp_path):
    estate = Estate(call, tmp_path, clock)
    for name in ("transfers", "referrals"):
        estate.sql(
            f"CREATE TABLE {name} (one integer, other integer); INSERT INTO {name} VALUES (7001, 7002);"
        )
        estate.flow(name, DB, one="customers:customer_id", other="customers:customer_id")
    return estate


@pytest.fixture
def page(browser, estate, home):
    """Headwater is at localhost and the provider at 127.0.0.1, which to a browser are two sites."""
    site = f"http://localhost:{(port := free_port())}"
    with running_provider(f"{site}/api/v1/session/oidc/callback") as issuer:
        oidc = {"issuer": issuer, "client_id": "headwater", "client_secret": {"env": "OIDC_SECRET"}}
        access = {"oidc": oidc, "members": [{"roles": ["privacy-officer"], "groups": ["payments-team"]}]}
        (home.path / "headwater.yaml").write_text(json.dumps({"access": access, "privacy": estate.privacy}))
        with (
            running_server(port=port, env={"OIDC_SECRET": SECRET}),
            browser.new_context(base_url=site) as context,
        ):
            context.set_default_timeout(PATIENCE)
            # The provider's login page links to a font elsewhere.
            context.route(
                lambda url: httpx.URL(url).host not in ("localhost", "127.0.0.1"), lambda r: r.abort()
            )
            yield context.new_page()


@pytest.mark.parametrize("backend", ["sqlite"], indirect=True)
def test_from_the_provider_through_the_plans_questions_to_the_erasure(page, estate):
    page.goto("/ui/erase")
    page.get_by_role("link", name="Continue with your organisation").click()
    page.get_by_role("link", name="Cancel").click()
    expect(page.get_by_text("refused the sign-in (access_denied)")).to_be_visible()
    page.goto("/ui/erase")
    page.get_by_role("link", name="Continue with your organisation").click()
    page.locator("[name=login]").fill("ann")
    page.locator("[name=password]").fill("any")
    button(page, "Sign-in").click()
    button(page, "Continue").click()

    held = []
    page.route("**/erasures/plan", lambda route: held.append(route), times=1)
    page.get_by_label("Identifiers").fill(f"email={BOB}")
    button(page, "Show the plan").click()
    page.get_by_label("Identifiers").fill(f"email={ANN}")
    while not held:
        page.wait_for_timeout(20)
    with page.expect_response("**/erasures/plan"):
        held[0].continue_()
    expect(button(page, "Show the plan")).to_be_enabled()
    assert button(page, "Erase 1 person").count() == 0, "Bob's plan is shown under Ann's address"

    busy = {"Retry-After": "0", "Headwater-Not-Started": "true"}
    page.route("**/erasures/plan", lambda route: route.fulfill(status=503, headers=busy), times=2)
    button(page, "Show the plan").click()
    questions = page.locator(".note[role=group]")
    expect(questions).to_have_count(2)
    expect(button(page, "Erase 1 person")).to_be_disabled()
    button(questions.filter(has_text="transfers"), "Yes").click()
    expect(questions).to_have_count(1)
    button(questions, "No").click()
    expect(questions).to_have_count(0)
    expect(row(page, "referrals")).to_contain_text("manual")
    page.get_by_label("Reference").fill("TICKET-8")
    page.get_by_label("I approve this plan").check()
    button(page, "Erase 1 person").click()
    expect(row(page, "transfers").get_by_role("cell").nth(2)).to_have_text("1")
    # The page counts the rows before the server's worker has erased them.
    wait_until(lambda: estate.rows("SELECT * FROM transfers") == [], "the erasure")
    assert estate.rows("SELECT * FROM referrals") == [(7001, 7002)]
    button(page, "Sign out").click()
    expect(page.get_by_role("link", name="Continue with your organisation")).to_be_visible()
