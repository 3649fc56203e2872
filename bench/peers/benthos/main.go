// Runs a Benthos stream from a file: benthos_job CONFIG
package main

import (
	"context"
	"log"
	"net/http"
	"os"

	_ "github.com/redpanda-data/benthos/v4/public/components/io"
	_ "github.com/redpanda-data/benthos/v4/public/components/pure"
	"github.com/redpanda-data/benthos/v4/public/service"
)

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func main() {
	// Go keeps two idle connections to a host, so the HTTP job would reconnect for most calls.
	transport := http.DefaultTransport.(*http.Transport)
	transport.MaxIdleConns, transport.MaxIdleConnsPerHost = 1024, 1024

	config, err := os.ReadFile(os.Args[1])
	check(err)
	builder := service.NewStreamBuilder()
	check(builder.SetYAML(string(config)))
	stream, err := builder.Build()
	check(err)
	check(stream.Run(context.Background()))
}
