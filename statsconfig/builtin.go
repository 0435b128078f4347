package statsconfig

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"net/http"
	"net/url"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/statroll/statroll/statshttp"
	"github.com/statroll/statroll/statslog"
)

const (
	taskLogClass    = "LoggingMetricsConsumer"
	clusterLogClass = "LoggingClusterMetricsConsumer"
	forwardClass    = "HttpForwardingMetricsConsumer"
	statsLogClass   = "StatsLogConsumer"
	slogClass       = "SlogConsumer"

	maxBackups = 10_000
	maxRetries = 100
)

// arguments returns the keys of a built-in class's argument. A single value is
// short for the main key.
func (p *parser) arguments(argument value, mainKey string) *mapping {
	if !argument.is(yaml.ScalarNode) {
		return p.mapping(argument)
	}
	m := p.mapping(value{})
	m.values[mainKey] = argument
	return m
}

type logFormat string

const (
	stormLines    logFormat = "Storm's lines"
	rocketMQLines logFormat = "RocketMQ's lines"
	jsonLines     logFormat = "JSON Lines"
)

// logFile is what the entries that share a file must agree on.
type logFile struct {
	path   string
	format logFormat
	opts   statslog.FileOptions
}

type logOutput struct {
	logFile
	lines statslog.Options // unless they are Storm's
}

func (p *parser) readStormLog(e *entry, argument value, home scope, file string) {
	if e.scope != home {
		p.fail(e.line, "class", "this class belongs under %s", home)
	}
	e.log = &logOutput{logFile: logFile{file, stormLines, statslog.StormFileOptions()}}
	p.readFile(e, p.arguments(argument, "file"))
}

func (p *parser) readStatsLog(e *entry, argument value) {
	keys := p.arguments(argument, "file")
	histograms := keys.get("histograms")
	e.log = &logOutput{logFile{path: "stats.log", format: rocketMQLines}, statslog.Options{
		JSON: p.flag(keys.get("json"), false), PrintIdle: p.flag(keys.get("print.idle"), false),
		Histograms: p.flag(histograms, false), Peaks: p.flag(keys.get("peaks"), false), Top: p.top(keys),
	}}
	if e.log.lines.JSON {
		e.log.path, e.log.format = "stats.jsonl", jsonLines
	} else if e.log.lines.Histograms {
		p.fail(histograms.line, histograms.key, "only JSON Lines carry histograms: add \"json: true\"")
	}
	p.readFile(e, keys)
}

func (p *parser) top(keys *mapping) int { return int(p.number(keys.get("top"), 0, 0, math.MaxInt32)) }

func (p *parser) readSlog(e *entry, argument value) {
	keys := p.arguments(argument, "level")
	e.slog = &statslog.SlogOptions{
		PrintIdle: p.flag(keys.get("print.idle"), false), Top: p.top(keys), Histograms: p.flag(keys.get("histograms"), false),
	}
	level := keys.get("level")
	if name, given := p.scalar(level); given && e.slog.Level.UnmarshalText([]byte(strings.TrimSpace(name))) != nil {
		p.fail(level.line, level.key, "expected debug, info, warn or error, but found %q", name)
	}
	keys.refuseUnknown("")
}

// describeRows ends the description of a consumer that chooses its rows.
func describeRows(printIdle bool, top int, histograms bool) (s string) {
	if printIdle {
		s += ", with idle keys"
	}
	if top > 0 {
		s += fmt.Sprintf(", top %d", top)
	}
	if histograms {
		s += ", with histograms"
	}
	return s
}

// readFile replaces the defaults in e.log with the keys that all logs have.
func (p *parser) readFile(e *entry, keys *mapping) {
	f := &e.log.logFile
	f.opts.MaxSize = p.number(keys.get("max.size.bytes"), f.opts.MaxSize, 1<<10, 1<<50)
	if backups := keys.get("backups"); !backups.absent() {
		f.opts.Backups = noneIsNegative(p.number(backups, 1, 0, maxBackups))
	}
	f.opts.NoGzip = !p.flag(keys.get("gzip"), true)
	file := keys.get("file")
	keys.refuseUnknown("")

	if f.path = cmp.Or(p.text(file), f.path); !filepath.IsAbs(f.path) {
		f.path = filepath.Join(p.opts.Dir, f.path)
	}
	// One file must have one name, or two entries would both roll it.
	if abs, err := filepath.Abs(f.path); err == nil {
		f.path = abs
	}
	if first, shared := p.logs[f.path]; shared && first != *f {
		p.fail(cmp.Or(file.line, e.line), cmp.Or(file.key, "class"), "another entry writes %s with other lines or limits", f.path)
	}
	p.logs[f.path] = *f
}

// noneIsNegative suits the options whose zero value asks for a default.
func noneIsNegative(n int64) int { return int(cmp.Or(n, -1)) }

func (l *logOutput) String() string {
	s := fmt.Sprintf("%s to %s", l.format, l.path) + describeRows(l.lines.PrintIdle, l.lines.Top, l.lines.Histograms)
	if l.lines.Peaks {
		s += ", with peaks"
	}
	if l.opts.MaxSize != 0 {
		s += fmt.Sprintf(", rolled at %d bytes", l.opts.MaxSize)
	}
	if l.opts.Backups != 0 {
		s += fmt.Sprintf(", %d backups", max(l.opts.Backups, 0))
	}
	if l.opts.NoGzip {
		s += ", no gzip"
	}
	return s
}

type forwardOutput struct {
	url  string
	opts statshttp.ForwardOptions
}

func (p *parser) readForward(e *entry, argument value) {
	keys := p.arguments(argument, "url")
	to := keys.get("url")
	f := &forwardOutput{strings.TrimSpace(p.text(to)), statshttp.ForwardOptions{
		Name:       e.name,
		Histograms: p.flag(keys.get("histograms"), false),
		Header:     http.Header{},
		Timeout:    p.seconds(keys.get("timeout.secs"), 0),
		Backoff:    time.Duration(p.number(keys.get("backoff.ms"), 0, 1, math.MaxInt32)) * time.Millisecond,
	}}
	if retries := keys.get("retries"); !retries.absent() {
		f.opts.Retries = noneIsNegative(p.number(retries, 1, 0, maxRetries))
	}
	headers := p.mapping(keys.get("headers"))
	keys.refuseUnknown("")
	e.forward = f

	// Forward opens nothing, so it can check the URL and then each header.
	if _, err := statshttp.Forward(f.url, f.opts); err != nil {
		p.fail(cmp.Or(to.line, argument.line, e.line), cmp.Or(to.key, "argument"), "%w", err)
		return
	}
	for _, name := range headers.keys() {
		header := headers.get(name)
		text := p.text(header)
		if _, err := statshttp.Forward(f.url, statshttp.ForwardOptions{Header: http.Header{name: {text}}}); err != nil {
			p.fail(header.line, "headers", "%w", err)
		}
		f.opts.Header.Add(name, text)
	}
}

func (f *forwardOutput) String() string {
	u, _ := url.Parse(f.url) // Forward has accepted it
	s := "POST to " + u.Host
	if len(f.opts.Header) > 0 {
		s += fmt.Sprintf(", headers %v", slices.Sorted(maps.Keys(f.opts.Header)))
	}
	if f.opts.Histograms {
		s += ", with histograms"
	}
	if f.opts.Timeout != 0 {
		s += fmt.Sprintf(", timeout %v", f.opts.Timeout)
	}
	if f.opts.Retries != 0 {
		s += fmt.Sprintf(", %d retries", max(f.opts.Retries, 0))
	}
	if f.opts.Backoff != 0 {
		s += fmt.Sprintf(", back-off %v", f.opts.Backoff)
	}
	return s
}
