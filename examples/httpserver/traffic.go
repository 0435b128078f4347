package main

import (
	"context"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"sync"
	"time"
)

// visit sends requests to the example's own server until ctx ends.
func visit(ctx context.Context, server string) {
	var visitors sync.WaitGroup
	every := func(pause time.Duration, path func() string) {
		visitors.Go(func() {
			for ctx.Err() == nil {
				_, _ = get(ctx, server+path()) // the server's stats say how it went
				select {
				case <-time.After(pause/2 + rand.N(pause)):
				case <-ctx.Done():
				}
			}
		})
	}
	every(50*time.Millisecond, func() string { return fmt.Sprint("/users/", rand.N(1000)) })
	every(500*time.Millisecond, func() string { return "/slow" })
	every(time.Second, func() string { return "/fail" })
	visitors.Wait()
}

// client uses no proxy, since it calls only this process.
var client = http.Client{Transport: new(http.Transport)}

func get(ctx context.Context, url string) (body string, err error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return "", err
	}
	response, err := client.Do(request)
	if err != nil {
		return "", err
	}
	defer func() { _ = response.Body.Close() }()
	all, err := io.ReadAll(response.Body)
	return string(all), err
}
