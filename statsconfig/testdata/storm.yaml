storm.zookeeper.servers:
  - "zk1.example.com"
  - "zk2.example.com"
nimbus.seeds: ["nimbus1", "nimbus2"]
supervisor.slots.ports:
  - 6700
  - 6701
worker.childopts: "-Xmx%HEAP-MEM%m -XX:+PrintGCDetails"
topology.builtin.metrics.bucket.size.secs: 15
topology.metrics.consumer.register:
  - class: "org.apache.storm.metric.LoggingMetricsConsumer"
    max.retain.metric.tuples: 50
    parallelism.hint: 2
    expandMapType: true
    metricNameSeparator: "/"
    blacklist:
      - "^STATROLL_"
      - "/audit$"
  - class: "org.apache.storm.metric.HttpForwardingMetricsConsumer"
    max.retain.metric.tuples: 0
    whitelist:
      - "execute.*"
      - "^__emit-count$"
    argument: "http://127.0.0.1:8080/metrics/my-topology/"
storm.cluster.metrics.consumer.register:
  - class: "org.apache.storm.metric.LoggingClusterMetricsConsumer"
  - class: "org.apache.storm.metric.HttpForwardingMetricsConsumer"
    argument:
      url: "http://127.0.0.1:8080/cluster"
      timeout.secs: 3
      retries: 0
      backoff.ms: 250
      headers:
        Authorization: "Bearer example"
storm.cluster.metrics.consumer.publish.interval.secs: 30
statroll.consumer.register:
  - class: StatsLogConsumer
  - class: StatsLogConsumer
    period.secs: 7
    whitelist: ["^__emit"]
    argument:
      json: true
      print.idle: true
      max.size.bytes: 1048576
      backups: 0
      gzip: false
