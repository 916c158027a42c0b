import pytest

from headwater.catalog.query.statement import read_statement
from headwater.catalog.search.operations import search
from headwater.model.errors import InvalidInput
from tests.support.events import dataset_event, send, table
from tests.support.fuzzing import fuzz

QUERIES = [
    "select c.country, count(*) from pay.payment.received p join public.customers c using (id) group by 1",
    "with recent as (from \"kafka://k/a-b\" where n in (1, 2) and s = 'x') select * exclude (s) from recent",
    "select t.* from range(3) t, unnest([1]) u where exists (select 1 from a.b where b.n >= 3) order by all",
    "summarize a.b.c",
    "select * from (pivot a.b on k using sum(n)) union all by name select #1 from c tablesample 5",
]


def test_statements():
    fuzz(read_statement, QUERIES, cases=300)


@pytest.mark.parametrize(
    ("sql", "said"),
    [
        ("select 1 from s " + "join t " * 30, "nested too deeply"),
        ("select " + "date(struct(" * 25 + "a" + "))" * 25, "nested more than 15"),
        (" union ".join(["from t"] * 1001), "more than 1,000 times"),
    ],
    ids=["joins", "calls", "unions"],
)
def test_a_query_that_would_take_without_end_is_refused(sql, said):
    with pytest.raises(InvalidInput, match=said):
        read_statement(sql)


def test_searches(call):
    send(call, dataset_event(1, table("shop.orderItems", "customer_id:int 顧客名:text émail:text")))
    fuzz(lambda text: search(call, text), ["customerID orders", "顧客 émail", "shop.order_itmes 2"], cases=60)
