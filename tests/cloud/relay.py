"""Puts faults in front of a gRPC server, or stands in for one."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import grpc

from tools.google_clients import ANY_SIZE


class Relay(grpc.GenericRpcHandler):
    """Passes calls on as bytes. `faults[METHOD](requests, context, pass_on)` gives the replies in its place."""

    def __init__(self, address):
        self.channel = address and grpc.insecure_channel(address, ANY_SIZE)
        self.faults = {}
        self.address = None

    def service(self, handler_call_details):
        method = handler_call_details.method

        def handle(requests, context):
            def pass_on(requests):
                replies = self.channel.stream_stream(method)(requests)
                context.add_callback(replies.cancel)
                try:
                    yield from replies
                except grpc.RpcError as error:
                    context.abort(error.code(), error.details())

            fault = self.faults.get(method.rpartition("/")[2])
            yield from fault(requests, context, pass_on) if fault else pass_on(requests)

        return grpc.stream_stream_rpc_method_handler(handle)

    def refuse(self, method, code, times=10**9):
        left = iter(range(times))

        def fault(requests, context, pass_on):
            if next(left, None) is not None:
                context.abort(code, "as the test asks")
            return pass_on(requests)

        self.faults[method] = fault


@contextmanager
def relay_to(address):
    relay = Relay(address)
    server = grpc.server(ThreadPoolExecutor(64), [relay], options=ANY_SIZE)
    relay.address = f"127.0.0.1:{server.add_insecure_port('127.0.0.1:0')}"
    server.start()
    yield relay
    server.stop(0).wait()
