import os
import pickle
import tempfile
import uuid
from pathlib import Path


def give_to_worker(transform, number):
    """Prism starts one worker for each set of resource hints."""
    transform.resource_hints = {"beam:resources:min_ram_bytes:v1": b"%d" % (number + 1)}
    for part in transform.parts:
        give_to_worker(part, number)


def gather(build, options=(), results=None):
    """Runs a Beam pipeline, and gives the elements of each PCollection that `build` returns."""
    import apache_beam as beam
    from apache_beam.options.pipeline_options import PipelineOptions

    def keep(element, path):
        with open(f"{path}-{os.getpid()}-{name}", "ab", buffering=0) as file:
            file.write(pickle.dumps(element))

    def read(path):
        with path.open("rb") as file:
            while file.peek():
                yield pickle.load(file)

    name = uuid.uuid4().hex
    with tempfile.TemporaryDirectory() as folder:
        # Named, since the default runner would try to download Prism.
        pipeline = beam.Pipeline(options=PipelineOptions(["--runner=FnApiRunner", *options]))
        collections = build(pipeline)
        for index, collection in enumerate(collections):
            collection | f"Keep {index}" >> beam.Map(keep, f"{folder}/{index}")
        if "--runner=PortableRunner" in options:
            for index, part in enumerate(pipeline.transforms_stack[0].parts):
                give_to_worker(part, index % 2)
        result = pipeline.run()
        result.wait_until_finish()
        if results is not None:
            results.append(result)
        return [
            [each for path in Path(folder).glob(f"{index}-*") for each in read(path)]
            for index in range(len(collections))
        ]
