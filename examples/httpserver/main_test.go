package main

import (
	"context"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestARequestReachesEveryOutput(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	dir, served := t.TempDir(), make(chan error, 1)
	go func() { served <- serve(ctx, listener, dir) }()

	for _, step := range [][2]string{
		{"/hello", "hello"},
		{"/metrics", `http_requests_total{route="/hello",status="200"} 1`},
		{"/stats/api/rows?stat=HTTP_LATENCY&window=since_start", `"times":1,`},
	} {
		reply, err := http.Get("http://" + listener.Addr().String() + step[0])
		require.NoError(t, err)
		body, err := io.ReadAll(reply.Body)
		require.NoError(t, err)
		require.NoError(t, reply.Body.Close())
		require.Contains(t, string(body), step[1])
	}
	stop()
	require.NoError(t, <-served)
	log, err := os.ReadFile(filepath.Join(dir, "stats.log"))
	require.NoError(t, err)
	require.Contains(t, string(log), "[HTTP_REQUESTS] [/hello@200] Stats In One Minute, SUM: 1 ")
}
