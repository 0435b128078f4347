package watch

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"strings"
	"unicode/utf8"
)

// address is where a target has its metrics. Any part of a URL but its host may be a secret,
// so only name and origin are ever shown.
type address struct {
	name string   // of its folder and its page
	url  *url.URL // without user
	user *url.Userinfo
}

func (a address) origin() string { return a.url.Scheme + "://" + a.url.Host }

const longestName = 100

var (
	namedURL  = regexp.MustCompile(`^([\pL\pN][\pL\pN._-]*)=(.*)$`)
	notInName = regexp.MustCompile(`[^\pL\pN.-]+`)
)

// parseAddresses takes each target as URL or NAME=URL.
func parseAddresses(args []string) (all []address, err error) {
	names, urls := map[string]int{}, map[string]int{}
	for i, arg := range args {
		a, err := parseAddress(strings.TrimSpace(arg))
		if err != nil {
			return nil, fmt.Errorf("target %d %w", i+1, err)
		}
		name := strings.ToLower(a.name) // as some file systems take it
		if first, twice := urls[a.url.String()]; twice {
			return nil, fmt.Errorf("targets %d and %d are the same, which would count twice", first, i+1)
		} else if first, twice := names[name]; twice {
			return nil, fmt.Errorf("targets %d and %d are both named %s: write one as NAME=URL", first, i+1, a.name)
		}
		all, names[name], urls[a.url.String()] = append(all, a), i+1, i+1
	}
	return all, nil
}

func parseAddress(text string) (a address, err error) {
	if named := namedURL.FindStringSubmatch(text); named != nil && utf8.RuneCountInString(named[1]) <= longestName {
		a.name, text = named[1], named[2]
	}
	if !strings.Contains(text, "://") {
		text = "http://" + text
	}
	u, err := url.Parse(text)
	switch {
	case err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Host == "":
		return a, errors.New("is not an http or https URL, such as http://127.0.0.1:9090/metrics")
	case strings.Contains(u.EscapedPath()+u.RawQuery+u.EscapedFragment(), "@"):
		// The start of a password with / in it would pass for the host, and be shown.
		return a, errors.New("has @ after its host: write that as %40, and / ? # in a password as %2F %3F %23")
	case u.Hostname() == "":
		u.Host = "localhost" + u.Host
	}
	if u.Path == "" {
		u.Path = "/metrics"
	}
	a.url, a.user, u.User, u.Fragment = u, u.User, nil, ""
	if a.name == "" {
		if a.name = strings.Trim(notInName.ReplaceAllString(u.Host, "_"), "_."); u.RequestURI() != "/metrics" || a.name == "" {
			a.name += fmt.Sprintf("_%.3x", sha256.Sum256([]byte(u.RequestURI())))
		}
	}
	return a, nil
}
