# Uses nearly every key that Headwater reads, as a seed for fuzzing.
apiVersion: v3.1.0
kind: DataContract
id: shop.order.made
version: 1.0.0
status: active
name: Orders
domain: shop
dataProduct: orders
tags: [core]
description: {purpose: One order.}
team: {name: shop-team, members: [{username: lead, role: steward}]}
roles: [{role: reader}]
servers: [{server: main, type: kafka, host: "broker.example.com:9092", format: avro, environment: prod}]
schema:
  - name: OrderMade
    physicalName: shop.order.made
    physicalType: topic
    description: The event.
    properties:
      - name: id
        logicalType: string
        required: true
        unique: true
        partitioned: true
        partitionKeyPosition: 1
        classification: internal
        logicalTypeOptions: {pattern: "^A", maxLength: 9}
        customProperties: [{property: headwater, value: {identifies: order_id, aliases: [key], term: order, number: 1}}]
      - name: total
        logicalType: number
        physicalType: decimal(9,2)
        logicalTypeOptions: {minimum: 0, multipleOf: 0.5}
        customProperties: [{property: headwater, value: {unit: EUR, default: 1.5}}]
        quality: [{metric: invalidValues, mustBeLessThan: 5, unit: percent, arguments: {validValues: [1.5]}}]
      - {name: state, logicalType: string, customProperties: [{property: headwater, value: {symbols: [NEW], default: NEW}}]}
      - {name: at, logicalType: timestamp, required: true}
      - {name: items, logicalType: array, items: {logicalType: object, properties: [{name: n, logicalType: integer}]}}
    quality:
      - {id: named, type: custom, engine: cel, implementation: record.id != "A0"}
      - {type: custom, engine: headwater, implementation: {kind: lookup, field: id, reference: orders}}
      - {type: custom, engine: headwater, implementation: {kind: nulls, limit: 4}}
      - {type: custom, engine: headwater, implementation: {kind: anomaly, metric: mean, field: total, sigma: 3, window: 5min}}
    customProperties:
      - property: headwater
        value:
          event: OrderMade
          subject: shop.order.made-value
          namespace: kafka://broker.example.com:9092
          eventTime: at
          topic: {partitions: 3, replication: 1, cleanupPolicy: delete, config: {segment.ms: 1000}}
          mappings: [{to: id, from: key}]
          examples: {invalid: [{breaks: named, record: {id: A0, at: "2026-03-02T10:00:00Z"}}]}
slaProperties:
  - {property: retention, value: 90, unit: d}
  - {property: throughput, value: 5 events/s}
customProperties:
  - property: headwater
    value:
      compatibility: FULL
      producerPrincipal: User:shop
      regions: [eu]
      access: {approval: owner, readers: ["User:audit"], expiresAfter: 30d}
      volume: 2000 events/day
      changePolicy: {deprecationPeriod: 30d, approvers: [risk]}
      consumers: [{name: billing, team: finance, group: billing-*, fields: [id]}]
