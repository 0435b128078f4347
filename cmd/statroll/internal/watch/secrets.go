package watch

import (
	"cmp"
	"crypto/x509"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"strings"
	"unicode"

	dto "github.com/prometheus/client_model/go"
	"golang.org/x/text/encoding"
	textunicode "golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Credentials says how to log in to the targets whose URL has no user. A file goes before the
// environment, and is read for each scrape, so a token can be replaced.
type Credentials struct {
	// The basic ones are USER:PASSWORD.
	BearerFile, BasicFile string
	Bearer, Basic         string
}

// login is the value of the Authorization header, and the texts that must never be shown.
type login struct {
	header  string
	secrets []string
}

func basicLogin(user, password string) login {
	encoded := base64.StdEncoding.EncodeToString([]byte(user + ":" + password))
	return login{"Basic " + encoded, []string{encoded, cmp.Or(password, user)}}
}

// read never names a file in its errors, since a token may have been typed in its place.
func (c Credentials) read() (l login, err error) {
	bearer, basic := c.Bearer, c.Basic
	switch {
	case c.BearerFile != "" && c.BasicFile != "", c.BearerFile+c.BasicFile == "" && bearer != "" && basic != "":
		return l, errors.New("there is both a bearer token and basic auth: give one")
	case c.BearerFile != "":
		if bearer, err = readText(c.BearerFile); err != nil {
			return l, fmt.Errorf("--bearer-token-file: %w", err)
		}
	case c.BasicFile != "":
		if basic, err = readText(c.BasicFile); err != nil {
			return l, fmt.Errorf("--basic-auth-file: %w", err)
		}
		bearer = ""
	}
	bearer, basic = strings.TrimPrefix(strings.TrimSpace(bearer), "Bearer "), strings.Trim(basic, "\r\n")
	user, password, paired := strings.Cut(basic, ":")
	switch {
	case strings.ContainsFunc(cmp.Or(bearer, basic), unicode.IsControl):
		return l, errors.New("the token or password must be one line of text")
	case bearer != "":
		return login{"Bearer " + bearer, []string{bearer}}, nil
	case paired:
		return basicLogin(user, password), nil
	case basic != "":
		return l, errors.New("basic auth must be USER:PASSWORD")
	}
	return l, nil
}

// readText returns a small file that is not blank, as an editor of any system saves it.
func readText(path string) (string, error) {
	const limit = 4 << 20
	file, err := os.Open(path)
	var text []byte
	if err == nil {
		defer func() { _ = file.Close() }()
		text, err = io.ReadAll(io.LimitReader(transform.NewReader(file, textunicode.BOMOverride(encoding.Nop.NewDecoder())), limit+1))
	}
	switch {
	case err != nil:
		return "", cmp.Or(errors.Unwrap(err), err)
	case len(text) > limit:
		return "", errors.New("the file is over 4 MiB")
	case strings.TrimSpace(string(text)) == "":
		return "", errors.New("the file is empty")
	}
	return string(text), nil
}

// readAuthorities returns nil, which stands for the system's, if there is no file.
func readAuthorities(path string) (*x509.CertPool, error) {
	if path == "" {
		return nil, nil
	}
	text, err := readText(path)
	pool := x509.NewCertPool()
	if err == nil && !pool.AppendCertsFromPEM([]byte(text)) {
		err = errors.New("it has no certificate in PEM")
	}
	if err != nil {
		return nil, fmt.Errorf("--ca-file %s: %w", path, err)
	}
	return pool, nil
}

var secretParameter = regexp.MustCompile(`(?i)token|key|secret|pass|auth|sig|credential`)

// secrets returns the values in the query that are named like one, as they are sent and as they read.
func (a address) secrets() (all []string) {
	for name, values := range a.url.Query() {
		if secretParameter.MatchString(name) {
			all = append(all, values...)
		}
	}
	for pair := range strings.SplitSeq(a.url.RawQuery, "&") {
		if name, value, _ := strings.Cut(pair, "="); secretParameter.MatchString(name) {
			all = append(all, value)
		}
	}
	return all
}

// shortestSecret keeps a password such as "get" from spoiling labels that have those letters.
const shortestSecret = 8

// hideSecrets is for a server that labels requests by their URL or their token, ours among them.
func hideSecrets(families []*dto.MetricFamily, secrets []string) {
	for _, secret := range secrets {
		if len(secret) < shortestSecret {
			continue
		}
		hide := func(text *string) {
			if text != nil {
				*text = strings.ReplaceAll(*text, secret, "(secret)")
			}
		}
		for _, f := range families {
			hide(f.Help)
			for _, m := range f.Metric {
				for _, l := range m.Label {
					hide(l.Value)
				}
			}
		}
	}
}
