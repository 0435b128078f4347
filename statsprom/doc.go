// Package statsprom shows a manager's stats to Prometheus.
//
// A [Collector] exports every set in Prometheus's conventions, and a
// [RocketMQCollector] exports the broker kit under rocketmq-exporter's names,
// or as a [RocketMQ5Collector] under RocketMQ 5's own.
// Register them with the host's own registry, or serve them with [Handler].
// All read at scrape time, so they add nothing to the cost of recording.
//
// [Import] goes the other way: it makes stats of the metrics that a host has already.
package statsprom
