package main

import (
	"os"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestItLeavesALogAndItsHistory(t *testing.T) {
	t.Chdir(t.TempDir())
	synctest.Test(t, func(*testing.T) { main() })
	lines, err := os.ReadFile("logs/stats.log")
	require.NoError(t, err)
	assert.Contains(t, string(lines), "[TOPIC_PUT_NUMS] [orders] Stats In One Minute, SUM: 3 ")
	assert.FileExists(t, "logs/stats.history")
}
