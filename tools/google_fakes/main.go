// Serves Google's own fake of Pub/Sub, or fake-gcs-server, on a loopback port.
package main

import (
	"log"
	"os"
	"strconv"
	"time"

	"cloud.google.com/go/pubsub/v2/pstest"
	"github.com/fsouza/fake-gcs-server/fakestorage"
)

func main() {
	const usage = "usage: google_fakes pubsub|pubsub-batches|storage PORT"
	if len(os.Args) != 3 {
		log.Fatal(usage)
	}
	address := "127.0.0.1:" + os.Args[2]
	port, err := strconv.ParseUint(os.Args[2], 10, 16)
	switch {
	case err == nil && os.Args[1] == "pubsub":
		pstest.NewServerWithAddress(address)
	case err == nil && os.Args[1] == "pubsub-batches":
		serveBatches(address)
	case err == nil && os.Args[1] == "storage":
		options := fakestorage.Options{Scheme: "http", Host: "127.0.0.1", Port: uint16(port), PublicHost: address}
		if _, err := fakestorage.NewServerWithOptions(options); err != nil {
			log.Fatal(err)
		}
	default:
		log.Fatal(usage)
	}
	for {
		time.Sleep(time.Hour)
	}
}
