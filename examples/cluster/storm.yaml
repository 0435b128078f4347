# A storm.yaml as Storm reads it. statroll ignores the keys that are not about
# metrics consumers, such as these two.
nimbus.seeds: ["nimbus-1", "nimbus-2"]
supervisor.slots.ports: [6700, 6701, 6702, 6703]

topology.builtin.metrics.bucket.size.secs: 5
topology.metrics.consumer.register:
  - class: "org.apache.storm.metric.LoggingMetricsConsumer"
    max.retain.metric.tuples: 100
    parallelism.hint: 1
    blacklist: ["^STATROLL_"]
  - class: "org.apache.storm.metric.HttpForwardingMetricsConsumer"
    whitelist: ["^__"]
    # The example puts its own receiver's address here.
    argument: "RECEIVER_URL"

storm.cluster.metrics.consumer.publish.interval.secs: 5
storm.cluster.metrics.consumer.register:
  - class: "org.apache.storm.metric.LoggingClusterMetricsConsumer"

# statroll's own outputs, which Storm ignores.
statroll.consumer.register:
  - class: StatsLogConsumer
