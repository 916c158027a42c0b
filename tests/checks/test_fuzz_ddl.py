from headwater.checks.proposals import Proposal, SqlOptions, check
from tests.support.events import dataset_event, job_event, send, table
from tests.support.fuzzing import fuzz

CHANGES = [
    "alter table shop.orders drop column note, add tags text[] not null, alter amount type numeric(9,2);",
    "alter table shop.orders rename column id to key; alter table shop.orders alter note drop not null;",
    "alter table shop.orders rename to old; alter table shop.report rename to orders; drop table shop.old;",
    "create table shop.orders (id int primary key, n real); create view v as select * from shop.orders;",
]


def test_proposed_ddl(call):
    report = {"query": "create table shop.report as select id, amount from shop.orders"}
    send(
        call,
        dataset_event(1, table("shop.orders", "id:int amount:double note:text")),
        job_event("report", 2, ["shop.orders"], ["shop.report"], sql=report),
    )
    options = SqlOptions("postgres")
    fuzz(lambda text: check(call, [Proposal("a.sql", text, "SQL")], None, options), CHANGES, cases=60)
