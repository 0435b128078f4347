package main

import (
	"strings"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
)

func TestEachFigureIsLoggedOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var out strings.Builder
		run(&out)
		assert.Equal(t, 1, strings.Count(out.String(), `"stat":"JOBS"`))
		assert.Contains(t, out.String(), `"key":"acme","labels":{"customer":"acme"},"sum":1,`)
		assert.Contains(t, out.String(), `"stat":"QUEUE_DEPTH","kind":"gauge","key":"","value":12,`)
	})
}
