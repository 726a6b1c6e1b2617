"""What spark-submit runs. Spark starts on one core, and spends that time loading classes, so other cores load some
of them ahead of it, while this one imports PySpark."""

import contextlib
import os
import threading

from py4j.java_gateway import GatewayParameters, JavaGateway
from py4j.protocol import Py4JError

# Slow to set up, and independent of Spark's settings. A Spark that lacks one only starts more slowly.
LIBRARIES = [
    "io.netty.buffer.PooledByteBufAllocator",
    "io.netty.channel.epoll.Epoll",
    "org.sparkproject.jetty.ee10.servlet.ServletContextHandler",
    "org.sparkproject.jetty.http.MimeTypes",
    "org.json4s.DefaultFormats$",
    "net.jpountz.lz4.LZ4JNICompressor",
]


def load_ahead() -> None:
    port, secret = int(os.environ["PYSPARK_GATEWAY_PORT"]), os.environ["PYSPARK_GATEWAY_SECRET"]
    jvm = JavaGateway(gateway_parameters=GatewayParameters(port=port, auth_token=secret)).jvm
    with contextlib.suppress(Py4JError):
        getattr(jvm, "org.apache.spark.rdd.RDDOperationScope").fromJson('{"id": "0", "name": ""}').toJson()
    for name in LIBRARIES:
        with contextlib.suppress(Py4JError):
            jvm.java.lang.Class.forName(name)


if __name__ == "__main__":
    threading.Thread(target=load_ahead, daemon=True).start()
    import o2c_driver

    o2c_driver.main()
