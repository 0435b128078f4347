// Command statroll answers questions from stats.log, as statroll or RocketMQ
// writes it. Run "statroll --help" for the questions.
package main

import (
	"context"
	"os"

	"github.com/statroll/statroll/cmd/statroll/internal/cli"
)

func main() {
	os.Exit(cli.Run(context.Background(), os.Args[1:], cli.Env{Stdin: os.Stdin, Stdout: os.Stdout, Stderr: os.Stderr}))
}
