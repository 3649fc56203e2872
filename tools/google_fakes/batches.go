package main

import (
	"log"
	"net"
	"time"

	pb "cloud.google.com/go/pubsub/v2/apiv1/pubsubpb"
	"cloud.google.com/go/pubsub/v2/pstest"
	"google.golang.org/grpc"
)

// pstest streams about one message every 10 ms. This streams the batches of its Pull instead, for work with a backlog.
type batchingServer struct{ *pstest.GServer }

func (server batchingServer) StreamingPull(stream pb.Subscriber_StreamingPullServer) error {
	first, err := stream.Recv()
	for err == nil && stream.Context().Err() == nil {
		var batch *pb.PullResponse
		batch, err = server.Pull(stream.Context(), &pb.PullRequest{Subscription: first.Subscription, ReturnImmediately: true})
		if len(batch.GetReceivedMessages()) == 0 {
			time.Sleep(10 * time.Millisecond)
		} else {
			err = stream.Send(&pb.StreamingPullResponse{ReceivedMessages: batch.ReceivedMessages})
		}
	}
	return err
}

func serveBatches(address string) {
	listener, err := net.Listen("tcp", address)
	if err != nil {
		log.Fatal(err)
	}
	fake := batchingServer{&pstest.NewServerWithAddress("127.0.0.1:0").GServer}
	server := grpc.NewServer(grpc.MaxRecvMsgSize(10_000_000))
	pb.RegisterPublisherServer(server, fake)
	pb.RegisterSubscriberServer(server, fake)
	log.Fatal(server.Serve(listener))
}
