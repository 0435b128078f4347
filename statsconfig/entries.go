package statsconfig

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/statroll/statroll/statslog"
)

// scope is the list that an entry is in, named by its key.
type scope string

const (
	taskScope    scope = "topology.metrics.consumer.register"
	clusterScope scope = "storm.cluster.metrics.consumer.register"
	ownScope     scope = "statroll.consumer.register"
)

const (
	maxConsumers = 100
	maxWorkers   = 100
	maxQueue     = 10_000
	maxSeconds   = 366 * 24 * 60 * 60
	stormQueue   = 100
)

// entry is one consumer. It has one of class, log, slog and forward.
type entry struct {
	name           string
	line           int
	scope          scope
	period         time.Duration // 0 for the minute, hour and day
	queue, workers int
	points         statslog.StormOptions

	class    Class
	argument *yaml.Node
	log      *logOutput
	slog     *statslog.SlogOptions
	forward  *forwardOutput
}

type parser struct {
	reader
	opts    Options
	entries []*entry
	notices []string
	repeats map[string]int     // by a class's last segment
	logs    map[string]logFile // by path
}

func (p *parser) readTop(doc value) {
	top := p.mapping(doc)
	p.readList(top, taskScope, p.seconds(top.get("topology.builtin.metrics.bucket.size.secs"), time.Minute))
	p.readList(top, clusterScope, p.seconds(top.get("storm.cluster.metrics.consumer.publish.interval.secs"), time.Minute))
	p.readList(top, ownScope, 0)
	top.refuseUnknown("statroll.")
	p.noticeIgnored(top)
}

func (p *parser) seconds(v value, fallback time.Duration) time.Duration {
	return time.Duration(p.number(v, int64(fallback/time.Second), 1, maxSeconds)) * time.Second
}

func (p *parser) readList(top *mapping, s scope, period time.Duration) {
	for _, item := range p.list(top.get(string(s))) {
		switch {
		case len(p.entries) == maxConsumers:
			p.fail(item.line, item.key, "the file has over %d consumers", maxConsumers)
			return
		case !item.is(yaml.MappingNode):
			p.fail(item.line, item.key, "expected an entry such as \"- class: NAME\"")
		default:
			p.entries = append(p.entries, p.readEntry(item, s, period))
		}
	}
}

func (p *parser) readEntry(item value, s scope, period time.Duration) *entry {
	keys := p.mapping(item)
	e := &entry{scope: s, period: p.seconds(keys.get("period.secs"), period)}
	e.workers = int(p.number(keys.get("parallelism.hint"), 1, 1, maxWorkers))
	// Storm's queue has no bound at 0 or below.
	e.queue = maxQueue
	if n := p.number(keys.get("max.retain.metric.tuples"), stormQueue, math.MinInt64, math.MaxInt64); n > 0 {
		e.queue = int(min(n, maxQueue))
	}

	allow, deny := keys.get("whitelist"), keys.get("blacklist")
	e.points = statslog.StormOptions{Cluster: s == clusterScope, Allow: p.patterns(allow), Deny: p.patterns(deny)}
	if len(p.list(allow)) > 0 && len(p.list(deny)) > 0 {
		if allow.line > deny.line {
			allow, deny = deny, allow
		}
		p.fail(deny.line, deny.key, "the entry already has a %s, on line %d, and may have only one of the two", allow.key, allow.line)
	}
	if s != ownScope {
		e.points.Expand = p.flag(keys.get("expandMapType"), false)
		e.points.Separator = "."
		if separator, given := p.scalar(keys.get("metricNameSeparator")); given {
			e.points.Separator, e.points.NoSeparator = separator, separator == ""
		}
	}

	class, argument := keys.get("class"), keys.get("argument")
	if class.absent() {
		p.fail(item.line, "class", "the entry has no class")
	} else if name, ok := p.scalar(class); ok {
		e.line = class.line
		p.readClass(e, strings.TrimSpace(name), argument)
	}
	keys.refuseUnknown("")
	return e
}

func (p *parser) readClass(e *entry, name string, argument value) {
	last := name[strings.LastIndexByte(name, '.')+1:]
	e.name = last
	if p.repeats[last]++; p.repeats[last] > 1 {
		e.name += "#" + strconv.Itoa(p.repeats[last])
	}
	if e.class = p.opts.Classes[name]; e.class == nil {
		e.class = p.opts.Classes[last]
	}
	switch {
	case e.class != nil:
		if !argument.absent() {
			e.argument = argument.node
		}
	case last == taskLogClass:
		p.readStormLog(e, argument, taskScope, "worker.log.metrics")
	case last == clusterLogClass:
		p.readStormLog(e, argument, clusterScope, "nimbus.log.metrics")
	case last == statsLogClass:
		p.readStatsLog(e, argument)
	case last == slogClass:
		p.readSlog(e, argument)
	case last == forwardClass:
		p.readForward(e, argument)
	default:
		known := append(slices.Sorted(maps.Keys(p.opts.Classes)), taskLogClass, clusterLogClass, forwardClass, statsLogClass, slogClass)
		p.fail(e.line, "class", "unknown class %q; known: %s", name, strings.Join(known, ", "))
	}
}

func (e *entry) String() string {
	sets := map[scope]string{taskScope: "task", clusterScope: "cluster", ownScope: "all"}[e.scope]
	period := "minute, hour and day"
	if e.period > 0 {
		period = e.period.String()
	}
	s := fmt.Sprintf("%s: %s sets every %s, queue %d, workers %d", e.name, sets, period, e.queue, e.workers)
	if e.points.Expand {
		s += fmt.Sprintf(", expanded with %q", e.points.Separator)
	}
	if len(e.points.Allow) > 0 {
		s += fmt.Sprintf(", only %q", e.points.Allow)
	}
	if len(e.points.Deny) > 0 {
		s += fmt.Sprintf(", except %q", e.points.Deny)
	}
	switch {
	case e.log != nil:
		s += ", " + e.log.String()
	case e.slog != nil:
		s += ", slog records at " + e.slog.Level.String() + describeRows(e.slog.PrintIdle, e.slog.Top, e.slog.Histograms)
	case e.forward != nil:
		s += ", " + e.forward.String()
	}
	return s
}
