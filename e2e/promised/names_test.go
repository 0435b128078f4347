package promised

import (
	"context"
	"encoding/json"
	"io"
	"log/slog"
	"net/http"
	"regexp"
	"time"

	"github.com/benbjohnson/clock"
	"github.com/prometheus/client_golang/prometheus"
	sdkmetric "go.opentelemetry.io/otel/sdk/metric"

	"github.com/statroll/statroll"
	"github.com/statroll/statroll/manager"
	"github.com/statroll/statroll/processstats"
	"github.com/statroll/statroll/statsconfig"
	"github.com/statroll/statroll/statshttp"
	"github.com/statroll/statroll/statsitem"
	"github.com/statroll/statroll/statslog"
	"github.com/statroll/statroll/statsotel"
	"github.com/statroll/statroll/statsprom"
	"github.com/statroll/statroll/statsset"
	"github.com/statroll/statroll/storestats"
	"github.com/statroll/statroll/subscriberstats"
)

// These functions are only compiled. Each uses the calls and options that a page's
// prose and tables name, and those that a reader needs in order to use them.
var _ = []any{embedding, lines, consumers, brokerKit, page, prometheusPage, openTelemetry, addedBy7ede563}

type consumer = func(context.Context, *statsset.Report) error

// as compiles only if its arguments can be assigned to a T.
func as[T any](...T) {}

func embedding(ctx context.Context) {
	m, err := manager.New(manager.Options{
		HistoryFile: "stats.history", Tick: time.Second, Location: time.UTC, Clock: clock.NewMock(),
		Source: map[string]string{"host": "a"}, Logger: slog.Default(),
	})
	as[error](err, m.Sync(ctx), m.Unsubscribe(ctx, "log"), m.Close(ctx))
	m.Retire("client", "a")
	m.Delete("client", "a")

	counter := m.Counter("", statsset.Options{Decimals: 2, OpenLabels: true, HotKeys: 1, Help: "", DisplayName: "", NoTotal: true})
	key := statsset.Key(statsset.Label{Name: "code", Value: "200", Type: statsset.LabelInt})
	counter.AddFloat(0.5, key)
	as[bool](counter.Delete(key), counter.Retire(key))
	as[*statsitem.Counter](counter.Item(key))
	as[*statsitem.Distribution](m.Distribution("", statsset.Options{Buckets: []float64{1}}).Item())
	gauge := m.Gauge("", statsset.Options{})
	gauge.Set(1)
	gauge.SetFloat(1)
	gauge.Add(1)
	gauge.Item().Set(1)

	as[statsitem.Window](
		statsitem.ThisMinute, statsitem.ThisHour, statsitem.ThisDay, statsitem.LastMinute, statsitem.LastHour, statsitem.LastDay,
		statsitem.TrailingMinute, statsitem.TrailingHour, statsitem.TrailingDay, statsitem.SinceTick, statsitem.SinceStart,
	)
	report := m.Read(manager.Query{By: []string{"topic"}, Top: 1, Starts: true})
	as[statsitem.Window](report.Window)
	as[string](report.Stats[0].Name, statsset.OverflowKey)
	s := report.Stats[0].Total
	as[int64](s.Sum(), s.Times())
	as[float64](s.Value(), s.TPS(), s.Avg(), s.Min(), s.Max(), s.StdDev(), s.Quantile(0.99))
	as[[]int64](s.Buckets())
	as[time.Duration](s.Age())
}

func lines(report *statsset.Report) {
	file, _ := statslog.OpenFile("stats.log", statslog.FileOptions{})
	as[int64](file.Lost())
	as[io.WriteCloser](file)
	as[consumer](statslog.Consumer(file, statslog.Options{JSON: true, Peaks: true, PrintIdle: true, Top: 1, Histograms: true}))
	as[json.Marshaler](report)
	as[json.Unmarshaler](report)
}

func consumers(m *manager.Manager, w io.Writer) {
	forward, err := statshttp.Forward("", statshttp.ForwardOptions{Name: "", Timeout: time.Second, Retries: 1})
	as[consumer](forward, statslog.StormConsumer(w, statslog.StormOptions{}))
	as[error](err, processstats.Poll(m, manager.PollOptions{}))

	class := func(e statsconfig.Entry) (statsconfig.Consumer, error) {
		return statsconfig.Consumer{Consume: forward}, e.Argument(new(struct{}))
	}
	as[*statsconfig.Config](must(statsconfig.Parse(nil, statsconfig.Options{
		Logger: slog.Default(), Classes: map[string]statsconfig.Class{"Printer": class},
	})))

	s := subscriberstats.New(m, subscriberstats.Options{})
	applyCatalog, applyMembership := func() {}, func() {}
	s.AddTopic("catalog-update")

	// consumers.md
	update := s.BeginUpdate("catalog-update", "impala-membership")
	update.Process("catalog-update", applyCatalog)
	update.Process("impala-membership", applyMembership)
	update.End()

	s.Registered("", "")
	s.Heartbeat("")
	s.SkipUpdate()
	s.ConnectionLost()
	s.RegistrationFailed()
	as[int64](s.Snapshot().Timers()[""].Count)
}

func must[T any](v T, err error) T {
	check(err)
	return v
}

func brokerKit(m *manager.Manager, tg storestats.TopicGroup) {
	opts := storestats.Options{SystemTopics: []string{"a"}, V4: true, LagExpiry: time.Minute, MaxKeys: 1}
	kit := must(storestats.New(m, opts))
	kit.TopicQueue("orders", 3).Put(1, 1, time.Second)
	kit.GroupQueue(tg, 3).Get(1, 1, time.Second)
	as[func(string)](kit.Broker.RetireTopic, kit.Broker.RetireGroup, kit.Broker.DeleteTopic, kit.Broker.DeleteGroup)
	as[map[string]string](kit.Runtime().Map(nil))
	as[time.Duration](kit.Runtime().PutMinuteMax, kit.Runtime().GetMinuteMax)

	// The rarer events, which feed the table of every stat.
	kit.Put(storestats.Put{Failed: true})
	kit.Broker.SetLag(storestats.Lag{Topic: "", Group: "", Queue: 3, Bytes: 1, Age: time.Second})
	kit.Broker.SendBack(tg)
	kit.Broker.DeadLetter(tg, "owner")
	as[func(storestats.TopicGroup, int)](kit.Broker.Ack, kit.Broker.Checkpoint)
	as[func(time.Duration)](kit.Broker.RegisterConsumer, kit.Broker.RegisterProducer)
	kit.Broker.Channel(storestats.ChannelConnect)
	client := storestats.NewClient(m, opts)
	as[func(storestats.TopicGroup, int, time.Duration)](client.Pull, client.Consume, client.Fail)
	as[float64](client.Status(tg).ConsumeRT)
	storestats.NewBilling(m, opts).Add(storestats.BillSends, storestats.Account{Owner: ""}, 1)
}

func page(m *manager.Manager, kit *storestats.Kit, s *subscriberstats.Subscriber, values func() map[string]string) {
	h := statshttp.Handler(m, statshttp.Options{
		Broker: kit.Broker, Runtime: values, Properties: values, Subscribers: []*subscriberstats.Subscriber{s},
	})
	as[http.Handler](statshttp.Middleware(m, h, statshttp.MiddlewareOptions{KeepMinutes: 5}))
}

func prometheusPage(m *manager.Manager, kit *storestats.Kit, client *storestats.Client, stats *regexp.Regexp) {
	host := statsprom.HostValues{
		TopicOffsets: map[string]int64{}, Producers: map[string]int{}, ReplicaLag: map[string]int64{},
		Progress: map[storestats.TopicGroup]statsprom.Progress{{Topic: "orders", Group: "billing"}: {Offset: 480, Backlog: 20}},
		Groups:   map[string]statsprom.Group{"": {Members: []statsprom.Member{{Status: map[string]storestats.ConsumeStatus{}}}}},
		SendPool: &statsprom.Pool{}, PullPool: &statsprom.Pool{}, QueryPool: &statsprom.Pool{},
		CommitLog: &statsprom.CommitLog{}, Disk: &statsprom.Disk{}, WritePath: &statsprom.WritePath{},
	}
	exporter := must(statsprom.NewRocketMQCollector(m, kit, statsprom.RocketMQOptions{
		Broker: "broker-a", Client: client, Version: 1, Period: time.Second,
		Host: func(context.Context) (statsprom.HostValues, error) { return host, nil },
	}))
	as[prometheus.Collector](exporter, exporter.V5(), statsprom.NewCollector(m, statsprom.Options{Namespace: "broker", Omit: stats, TotalsOnly: stats}))
	as[http.Handler](statsprom.Handler(exporter), statsprom.Handler(exporter.V5()))
}

func openTelemetry(m *manager.Manager, exporter sdkmetric.Exporter) {
	as[statsotel.Options](statsotel.Options{CallbackPeriod: time.Second})
	as[statsotel.InstrumentOptions](statsotel.InstrumentOptions{Drop: true, Buckets: []float64{1}, Decimals: 3})
	as[error](m.Subscribe("otlp", statsotel.Consumer(exporter, statsotel.ExportOptions{Timeout: time.Second}), manager.SubscribeOptions{
		Period: 10 * time.Second, Deny: []string{"^STATROLL_"}, QueueSize: 1,
		Cleanup: func() error { return exporter.Shutdown(context.Background()) },
	}))
}

func addedBy7ede563(ctx context.Context, w io.Writer, kit *storestats.Kit, exporter sdkmetric.Exporter, families *regexp.Regexp) {
	m := must(statroll.Open("", statroll.Options{
		Manager: manager.Options{}, Lines: statslog.Options{RowsOnly: true},
		File: statslog.FileOptions{MaxSize: 1, Backups: 1, NoArchive: true},
	}))
	as[statroll.Window](
		statroll.ThisMinute, statroll.ThisHour, statroll.ThisDay, statroll.LastMinute, statroll.LastHour, statroll.LastDay,
		statroll.TrailingMinute, statroll.TrailingHour, statroll.TrailingDay, statroll.SinceTick, statroll.SinceStart,
	)
	counter := m.Counter("", statroll.SetOptions{SumLine: true, NoLines: true, Metadata: map[string]string{}})
	counter.AddDuration(time.Second)
	as[statroll.Summary](counter.Item().Read(statroll.ThisMinute), m.Read(statroll.Query{}).Stats[0].History[0].Summary)
	as[string](counter.FoldedLabels()[0].Name)
	as[int](counter.FoldedLabels()[0].Values)
	m.Gauge("", statroll.SetOptions{}).AddFloat(1)

	as[consumer](kit.Store.Consumer(w), kit.Daily.Consumer(w))
	as[error](
		m.Subscribe("", nil, statroll.SubscribeOptions{DropOldest: true}),
		statsprom.Import(m, prometheus.NewRegistry(), statsprom.ImportOptions{Only: families, Omit: families, NoLines: families, MaxKeys: 1, Period: time.Second}),
		statsotel.Export(m, exporter, statsotel.ExportOptions{Name: "", Allow: []string{}, BatchSize: 1}),
		statsotel.NewMeterProvider(m, statsotel.Options{}).ForceFlush(ctx),
	)
}
