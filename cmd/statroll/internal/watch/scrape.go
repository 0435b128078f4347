package watch

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"strconv"
	"syscall"
	"time"

	dto "github.com/prometheus/client_model/go"
)

// maxReply is the most bytes that a reply may have, once unpacked.
const maxReply = 64 << 20

// Only protobuf has native histograms.
const accept = "application/vnd.google.protobuf;proto=io.prometheus.client.MetricFamily;encoding=delimited;q=0.7," +
	"text/plain;version=0.0.4;q=0.5,*/*;q=0.1"

// fault is why a scrape failed. Errors of net/http quote the URL and those of parsers the reply,
// and either may hold a secret. So a fault has only words of our own.
type fault struct {
	cause  string // one word, for the log
	detail string
}

func (f *fault) Error() string { return f.cause + ": " + f.detail }

const (
	causeRefused = "refused"
	causeCut     = "cut"
)

var errTooLarge = &fault{"too_large", "the reply is over 64 MiB"}

// reply is a target's metrics.
type reply struct {
	families []*dto.MetricFamily
	// framed says that the reply would have shown it, had it been cut.
	framed bool
}

type scraper struct {
	address
	credentials Credentials
	client      *http.Client
}

func newClient(authorities *x509.CertPool) *http.Client {
	return &http.Client{
		Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: authorities}, ForceAttemptHTTP2: true, MaxResponseHeaderBytes: 1 << 20},
		CheckRedirect: func(next *http.Request, via []*http.Request) error {
			// net/http would send the credentials on to another port or a subdomain, and the URL to anyone.
			if first := via[0].URL; next.URL.Scheme != first.Scheme || next.URL.Host != first.Host {
				return &fault{"redirect", "it redirects to another host, port or scheme; watch that one"}
			} else if len(via) >= 10 {
				return &fault{"redirect", "it redirects without end"}
			}
			return nil
		},
	}
}

func (s *scraper) scrape(ctx context.Context, timeout time.Duration) (reply, *fault) {
	l, err := s.login()
	if err != nil {
		return reply{}, &fault{"credentials", err.Error()}
	}
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	r, err := s.fetch(ctx, l, timeout)
	if err != nil && ctx.Err() != nil {
		return reply{}, &fault{"timeout", "no whole reply in " + timeout.String()}
	} else if err != nil {
		return reply{}, faultOf(err)
	}
	hideSecrets(r.families, append(l.secrets, s.secrets()...))
	return r, nil
}

func (s *scraper) login() (login, error) {
	if s.user == nil {
		return s.credentials.read()
	}
	password, _ := s.user.Password()
	return basicLogin(s.user.Username(), password), nil
}

func (s *scraper) fetch(ctx context.Context, l login, timeout time.Duration) (r reply, err error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, s.url.String(), nil)
	if err != nil {
		return r, err
	}
	request.Header.Set("Accept", accept)
	request.Header.Set("User-Agent", "statroll-watch")
	request.Header.Set("X-Prometheus-Scrape-Timeout-Seconds", strconv.FormatFloat(timeout.Seconds(), 'f', -1, 64))
	if l.header != "" {
		request.Header.Set("Authorization", l.header)
	}
	response, err := s.client.Do(request)
	if err != nil {
		return r, err
	}
	defer func() { _ = response.Body.Close() }()
	if code := response.StatusCode; code != http.StatusOK {
		return r, &fault{"http_" + strconv.Itoa(code), fmt.Sprint("it answers ", code, " ", http.StatusText(code))}
	} else if response.ContentLength > maxReply {
		return r, errTooLarge
	}
	body, err := io.ReadAll(io.LimitReader(response.Body, maxReply+1))
	if err != nil {
		return r, &fault{causeCut, "the reply broke off"}
	} else if len(body) > maxReply {
		return r, errTooLarge
	}
	r.framed = response.ContentLength >= 0 || response.Uncompressed || len(response.TransferEncoding) > 0 || response.ProtoMajor > 1
	r.families, err = parse(response.Header, body)
	return r, err
}

func faultOf(err error) *fault {
	var (
		known       *fault
		lookup      *net.DNSError
		certificate *tls.CertificateVerificationError
		call        *os.SyscallError
		operation   *net.OpError
	)
	const windowsRefused = syscall.Errno(10061)
	switch {
	case errors.As(err, &known):
		return known
	case errors.As(err, &lookup):
		return &fault{"dns", lookup.Err}
	case errors.Is(err, syscall.ECONNREFUSED), errors.Is(err, windowsRefused):
		return &fault{causeRefused, "nothing listens there"}
	case errors.As(err, &certificate):
		return &fault{"tls", certificate.Err.Error() + "; see --ca-file"}
	case errors.Is(err, http.ErrSchemeMismatch):
		return &fault{"tls", "it speaks http, not https"}
	case errors.As(err, &operation) && operation.Op == "remote error":
		return &fault{"tls", "it refuses the handshake"}
	case errors.As(err, &call):
		return &fault{"connection", call.Err.Error()}
	}
	return &fault{"connection", "it gives no reply in HTTP"}
}
