package statshttp

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/textproto"
	"net/url"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/statroll/statroll/statsset"
)

// ForwardOptions sets up [Forward]. The zero value is ready to use.
type ForwardOptions struct {
	// Name goes into each body as "consumer". It tells apart two subscriptions
	// that send the same windows of one source to one receiver.
	Name string
	// Header is sent with every request, and may replace the Content-Type.
	Header http.Header
	// Timeout limits each attempt. The default is 10 seconds.
	Timeout time.Duration
	// Retries is how many more attempts follow a failed one at once, before the report
	// is left to wait for a tick. The default is 3. A negative value means that a report
	// has one attempt, and is lost if that fails.
	Retries int
	// Backoff is the wait before the first retry, by default 500 ms. Each later
	// wait is twice the one before, up to 30 seconds, and up to a half is added at
	// random. A longer Retry-After is obeyed, for up to an hour.
	Backoff time.Duration
	// Transport makes the requests, for a host with TLS settings of its own. The
	// default uses the environment's proxy, and keeps no connection open.
	Transport http.RoundTripper
	// Histograms adds "histogram" to each row and total that has quantiles, so
	// that a receiver can merge them across minutes and servers.
	Histograms bool
}

const (
	forwardLongestWait = 30 * time.Second
	// A reply is read only so that a host's Transport can reuse the connection.
	forwardLongestReply = 64 << 10
)

type forwarder struct {
	url    string
	shown  string // for errors, since the rest of a URL may hold a secret
	opts   ForwardOptions
	client http.Client
	// limit is the size of body that the receiver is thought to take, or 0 until it refuses one.
	limit atomic.Int64
}

// Forward returns a consumer for the manager's Subscribe that sends each report
// to an http or https URL as one JSON POST. It fails for a bad URL or option.
//
// Only a 2xx status is a success, and redirects are not followed. After a network
// error, a timeout, 408, 429 or any 5xx it sends the same body again until that is
// taken, while later reports wait in the subscription's queue. So a body can arrive
// twice, and a receiver drops repeats by its "id". A report that is refused as too
// large is sent in parts. Any other status loses the report, which the manager counts
// in STATROLL_CONSUMER_FAULTS.
//
// The consumer is safe for concurrent use, returns when its context ends, and
// needs no clean-up.
func Forward(to string, opts ForwardOptions) (func(context.Context, *statsset.Report) error, error) {
	u, err := url.Parse(to)
	switch {
	case err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Hostname() == "":
		return nil, errors.New("statshttp: forwarding needs a URL such as http://host:port/path")
	case opts.Timeout < 0 || opts.Backoff < 0:
		return nil, errors.New("statshttp: option Timeout or Backoff is negative")
	}
	if opts.Header, err = forwardHeader(opts.Header); err != nil {
		return nil, err
	}
	opts.Timeout, opts.Backoff = cmp.Or(opts.Timeout, 10*time.Second), cmp.Or(opts.Backoff, 500*time.Millisecond)
	opts.Retries = cmp.Or(opts.Retries, 3)
	if opts.Transport == nil {
		// An idle connection would keep goroutines alive after the manager's Close.
		opts.Transport = &http.Transport{Proxy: http.ProxyFromEnvironment, DisableKeepAlives: true}
	}
	client := http.Client{Transport: noRedirects{opts.Transport}, Timeout: opts.Timeout}
	f := &forwarder{url: to, shown: u.Scheme + "://" + u.Host, opts: opts, client: client}
	return f.consume, nil
}

// noRedirects hides Location from the client. Following a 301 or 302 would turn
// the POST into a GET, and lose the report unseen. CheckRedirect comes too late:
// the client parses the address first, and quotes a bad one in its error.
type noRedirects struct{ http.RoundTripper }

func (t noRedirects) RoundTrip(req *http.Request) (*http.Response, error) {
	resp, err := t.RoundTripper.RoundTrip(req)
	if errors.As(err, new(textproto.ProtocolError)) {
		return nil, errors.New("the reply is not valid HTTP") // err quotes the header
	}
	if resp != nil && resp.StatusCode/100 == 3 {
		resp.Header.Del("Location")
	}
	return resp, err
}

// forwardHeader returns a checked copy, so that a mistake shows at set-up and
// not in every request.
func forwardHeader(given http.Header) (http.Header, error) {
	notToken := func(r rune) bool { return r <= ' ' || r >= 0x7f || strings.ContainsRune(`"(),/:;<=>?@[\]{}`, r) }
	control := func(r rune) bool { return r < ' ' && r != '\t' || r == 0x7f }
	header := http.Header{}
	for name, values := range given {
		for _, value := range values {
			if name == "" || strings.ContainsFunc(name, notToken) || strings.ContainsFunc(value, control) {
				return nil, fmt.Errorf("statshttp: header %q has a character that HTTP forbids", name)
			}
			header.Add(name, value)
		}
	}
	if header.Get("Content-Type") == "" {
		header.Set("Content-Type", "application/json")
	}
	return header, nil
}

func (f *forwarder) consume(ctx context.Context, r *statsset.Report) error {
	d := &delivery{f: f, parts: []*statsset.Report{r}, backoff: min(f.opts.Backoff, forwardLongestWait)}
	return d.send(ctx)
}

// post makes one attempt. After a failure it gives the status, or 0 if there was no
// reply, and how long the receiver asked to be left alone.
func (f *forwarder) post(ctx context.Context, body []byte) (status int, asked time.Duration, err error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, f.url, bytes.NewReader(body))
	if err != nil {
		return 0, 0, err
	}
	req.Header = f.opts.Header.Clone()
	req.Host = cmp.Or(req.Header.Get("Host"), req.Host)
	resp, err := f.client.Do(req)
	if err != nil {
		return 0, 0, cmp.Or(errors.Unwrap(err), err) // without the URL
	}
	defer func() { _ = resp.Body.Close() }()
	_, _ = io.CopyN(io.Discard, resp.Body, forwardLongestReply)

	if status = resp.StatusCode; status/100 == 2 {
		return status, 0, nil
	}
	return status, retryAfter(resp.Header), fmt.Errorf("status %d %s", status, http.StatusText(status))
}

// retryAfter reads a number of seconds, or a date, which is by the receiver's clock.
func retryAfter(header http.Header) time.Duration {
	if seconds, err := strconv.ParseUint(header.Get("Retry-After"), 10, 32); err == nil {
		return time.Duration(seconds) * time.Second
	}
	date, err := http.ParseTime(header.Get("Retry-After"))
	if err != nil {
		return 0
	}
	if now, err := http.ParseTime(header.Get("Date")); err == nil {
		return date.Sub(now)
	}
	return time.Until(date)
}
