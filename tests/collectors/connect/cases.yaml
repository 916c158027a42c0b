# Each case: a connector's settings beyond the defaults in test_mapping.py, its topics, and every edge made.
# The table bank.public.customers (id, email, card) is known from its DDL. `fields` are a topic's, as sampled.
the envelope holds each column twice:
  topics: [cdc.public.customers, cdc.transaction, __debezium-heartbeat.cdc]
  config: {column.include.list: 'public\.customers\.(id|EMAIL)'}
  edges:
    - bank.public.customers.id > cdc.public.customers.before.id
    - bank.public.customers.id > cdc.public.customers.after.id
    - bank.public.customers.email > cdc.public.customers.before.email
    - bank.public.customers.email > cdc.public.customers.after.email
unwrapped, masked, renamed and routed:
  topics: [customers]
  config:
    column.mask.with.12.chars: public.customers.card
    transforms: a, b, c
    transforms.a.type: io.debezium.transforms.ExtractNewRecordState
    transforms.b.type: org.apache.kafka.connect.transforms.ReplaceField$Value
    transforms.b.exclude: id
    transforms.b.renames: "email:mail"
    transforms.c.type: org.apache.kafka.connect.transforms.RegexRouter
    transforms.c.regex: '.*\.(?<table>\p{Alpha}+)'
    transforms.c.replacement: ${table}
  edges:
    - bank.public.customers.email > customers.mail
    - bank.public.customers.card > customers.card (TRANSFORMATION)
an excluded table has no edge, and its topic no known source:
  topics: [cdc.public.customers]
  config: {table.exclude.list: public.cust.*}
  edges: ["* > cdc.public.customers"]
shards go to one topic:
  topics: [cdc.orders]
  fields: [after, after.total, after.geo, after.geo.x, op]
  config:
    table.include.list: 'a.orders, b\.orders'
    transforms: r
    transforms.r.type: io.debezium.transforms.ByLogicalTableRouter
    transforms.r.topic.regex: '(cdc)\.\w{1,9}\.(.*)'
    transforms.r.topic.replacement: $1.$2
  edges:
    - bank.a.orders.total > cdc.orders.after.total
    - bank.a.orders.geo > cdc.orders.after.geo
    - bank.b.orders.total > cdc.orders.after.total
    - bank.b.orders.geo > cdc.orders.after.geo
a flattened envelope with an inserted field:
  topics: [cdc.public.cards]
  fields: [before_card_id, after_card_id, source_db, op, after_hours]
  config:
    transforms: f,i
    transforms.f.type: org.apache.kafka.connect.transforms.Flatten$Value
    transforms.f.delimiter: _
    transforms.i.type: org.apache.kafka.connect.transforms.InsertField$Value
    transforms.i.static.field: after_hours
  edges:
    - bank.public.cards.card_id > cdc.public.cards.before_card_id
    - bank.public.cards.card_id > cdc.public.cards.after_card_id
a predicate limits a transform to its topics:
  topics: [cdc.public.customers]
  config:
    column.include.list: .*\.id
    transforms: u
    transforms.u.type: io.debezium.transforms.ExtractNewRecordState
    transforms.u.predicate: p
    transforms.u.negate: "true"
    predicates.p.type: org.apache.kafka.connect.transforms.predicates.TopicNameMatches
    predicates.p.pattern: .*customers
  edges:
    - bank.public.customers.id > cdc.public.customers.before.id
    - bank.public.customers.id > cdc.public.customers.after.id
an unknown transform leaves table-level lineage:
  topics: [cdc.public.customers]
  config: {transforms: x, transforms.x.type: com.example.Flatten$Value}
  edges: [bank.public.customers > cdc.public.customers]
a malformed pattern leaves an unknown reader:
  topics: [cdc.public.customers]
  config: {table.include.list: "public.(customers"}
  edges: ["* > cdc.public.customers"]
the Debezium JDBC sink opens the envelope:
  topics: [cdc.public.customers]
  fields: [before, before.id, after, after.id, after.email, source, op]
  config:
    connector.class: io.debezium.connector.jdbc.JdbcSinkConnector
    topics: cdc.public.customers
    connection.url: jdbc:postgresql://dw.example.com/mart?password=SECRET
    field.exclude.list: email
  edges: [cdc.public.customers.after.id > mart.public.cdc_public_customers.id]
a JDBC sink names its table by a format:
  topics: [orders]
  fields: [id, total]
  config:
    connector.class: io.confluent.connect.jdbc.JdbcSinkConnector
    topics.regex: ord.*
    connection.url: jdbc:sqlserver://dw.example.com;databaseName=mart;password=SECRET@x
    table.name.format: raw.k_${topic}
    transforms: m
    transforms.m.type: org.apache.kafka.connect.transforms.MaskField$Value
    transforms.m.fields: total
    transforms.m.replacement: SECRET
  edges:
    - orders.id > mart.raw.k_orders.id
    - orders.total > mart.raw.k_orders.total (TRANSFORMATION)
an S3 sink with dead letters:
  topics: [orders]
  config:
    connector.class: io.confluent.connect.s3.S3SinkConnector
    topics: orders
    s3.bucket.name: lake
    aws.secret.access.key: SECRET
    errors.deadletterqueue.topic.name: orders.dead
  edges: [orders > topics/orders, orders > orders.dead]
an unknown sink is a reader:
  topics: [orders]
  config: {connector.class: com.example.HttpSink, topics: orders, http.url: "https://u:SECRET@example.com"}
  edges: [orders > the-connector]
values are trimmed, and messages and notifications hold no rows:
  topics: [cdc.public.customers, cdc.message, notes, beat.cdc]
  config:
    topic.prefix: "cdc "
    column.include.list: public.customers.id
    notification.sink.topic.name: notes
    heartbeat.topics.prefix: beat
    transforms: a
    transforms.a.type: "io.debezium.transforms.ExtractNewRecordState "
  edges:
    - bank.public.customers.id > cdc.public.customers.id
a transform with no type hides the columns:
  topics: [cdc.public.customers]
  config: {transforms: a}
  edges:
    - bank.public.customers > cdc.public.customers
