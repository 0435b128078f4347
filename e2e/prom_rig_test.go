package e2e

import (
	"io"
	"net/http"
	"os/exec"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/statroll/statroll/internal/statstest"
	"github.com/statroll/statroll/manager"
	"github.com/statroll/statroll/statshttp"
	"github.com/statroll/statroll/statsprom"
	"github.com/statroll/statroll/storestats"
)

// promPatience is how long a child process gets for anything, on a busy machine.
const promPatience = time.Minute

// promBroker is a host with the kit, the page and both collectors.
type promBroker struct {
	*storestats.Kit
	http.Handler
	m *manager.Manager
}

// newPromBroker returns a broker whose manager has not started.
func newPromBroker(t testing.TB, kitOpts storestats.Options, opts statsprom.RocketMQOptions) *promBroker {
	t.Helper()
	m := statstest.NewManager(t, manager.Options{})
	kit, err := storestats.New(m, kitOpts)
	require.NoError(t, err)
	exporter, err := statsprom.NewRocketMQCollector(m, kit, opts)
	require.NoError(t, err)

	mux := http.NewServeMux()
	mux.Handle("/metrics", statsprom.Handler(statsprom.NewCollector(m, statsprom.Options{})))
	mux.Handle("/metrics/rocketmq", statsprom.Handler(exporter))
	mux.Handle("/stats/", statshttp.Handler(m, statshttp.Options{
		Broker: kit.Broker, Runtime: func() map[string]string { return kit.Runtime().Map(nil) },
	}))
	return &promBroker{kit, mux, m}
}

// promServe runs a server until the test ends. It returns the base URL, from the
// first group of announcement in what the server prints.
func promServe(t *testing.T, announcement, program string, args ...string) string {
	t.Helper()
	var output statstest.Log
	cmd := exec.CommandContext(t.Context(), program, args...)
	cmd.Stdout, cmd.Stderr = &output, &output
	require.NoError(t, cmd.Start())
	t.Cleanup(func() {
		_ = cmd.Wait() // the test's context has killed it
		if t.Failed() {
			t.Logf("%s printed:\n%s", program, &output)
		}
	})
	address := regexp.MustCompile(announcement)
	require.Eventually(t, func() bool { return address.MatchString(output.String()) }, promPatience, 20*time.Millisecond)
	return "http://" + address.FindStringSubmatch(output.String())[1]
}

func promGet(t require.TestingT, url string) string {
	reply, err := (&http.Client{Timeout: promPatience}).Get(url)
	require.NoError(t, err)
	defer func() { _ = reply.Body.Close() }()
	body, err := io.ReadAll(reply.Body)
	require.NoError(t, err)
	require.Equal(t, http.StatusOK, reply.StatusCode, "%s: %s", url, body)
	return string(body)
}

// promtoolCheck fails the test unless promtool accepts its input.
func promtoolCheck(t *testing.T, input string, args ...string) {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), need(t, "promtool"), append([]string{"check"}, args...)...)
	cmd.Stdin = strings.NewReader(input)
	output, err := cmd.CombinedOutput()
	require.NoError(t, err, "%s", output)
}

// promValues returns the values of the series that match a pattern from their start.
func promValues(t require.TestingT, scrape, pattern string) (values []float64) {
	for _, match := range regexp.MustCompile(`(?m)^`+pattern+`.* (\S+)$`).FindAllStringSubmatch(scrape, -1) {
		v, err := strconv.ParseFloat(match[1], 64)
		require.NoError(t, err)
		values = append(values, v)
	}
	return values
}
