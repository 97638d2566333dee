"""Load a Spark table into MongoDB, with one mongo-sink for each partition.

    spark-submit load.py FORMAT PATH KEY PARTITIONS [mongo-sink flags]

Every executor needs mongo-sink on its PATH. Prints the sum of the summaries.
"""

import json
import subprocess
import sys
import tempfile
from collections import Counter
from contextlib import suppress

from pyspark.sql import SparkSession


def sink(command, rows):
    """Pipe one partition into mongo-sink and yield its counters, or fail the task."""
    # A file, as a pipe that nobody reads would fill up and stall the sink.
    with tempfile.TemporaryFile("w+", encoding="utf-8") as log:
        # A sink that stops early breaks the pipe; its exit code says why.
        with suppress(BrokenPipeError), subprocess.Popen(
            command, stdin=subprocess.PIPE, stderr=log, encoding="utf-8"
        ) as process:
            process.stdin.writelines(row + "\n" for row in rows)
        code = process.wait()
        log.seek(0)
        messages = log.readlines()
    sys.stderr.writelines(messages)
    if code != 0:
        raise RuntimeError(f"mongo-sink ended with {code}\n" + "".join(messages[-10:]))
    summary = json.loads(messages[-1])
    yield {name: n for name, n in summary.items() if name not in ("status", "seconds")}


def main(source, path, key, partitions, *flags):
    spark = SparkSession.builder.appName("mongo-sink").getOrCreate()
    table = spark.read.format(source).load(path)
    # With a key, a task that runs twice stores each row once.
    command = ["mongo-sink", "--format", "json", "--key", key, "--stats", "json", *flags]
    rows = table.repartition(int(partitions), *key.split(",")).toJSON()
    total = Counter()
    for counters in rows.mapPartitions(lambda part: sink(command, part)).collect():
        total.update(counters)
    print(json.dumps(total))


if __name__ == "__main__":
    main(*sys.argv[1:])
