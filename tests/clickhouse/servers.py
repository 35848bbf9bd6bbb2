"""ClickHouse in a scratch folder: Debian's server, alone or as shards, and the embedded chdb."""
import socket
import subprocess
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path

from support.programs import BUILD, ROOT, run

SCHEMA = ROOT / "schema" / "clickhouse"
INSERT = "INSERT INTO cgrec.profile FORMAT Native"

CONFIG = """<yandex>
    <logger><level>warning</level><console>1</console></logger>
    <listen_host>127.0.0.1</listen_host>
    <tcp_port>{port}</tcp_port>
    <path>{folder}/</path>
    <timezone>UTC</timezone>
    <mark_cache_size>5368709120</mark_cache_size>
    <remote_servers><cgrec>{shards}</cgrec></remote_servers>
    <profiles><default/></profiles>
    <quotas><default/></quotas>
    <users><default>
        <password/><networks><ip>127.0.0.1</ip></networks>
        <profile>default</profile><quota>default</quota>
    </default></users>
</yandex>
"""
SHARD = "<shard><replica><host>127.0.0.1</host><port>{}</port></replica></shard>"


def free_ports(count):
    with ExitStack() as stack:
        return [stack.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1]
                for _ in range(count)]


class Server:
    def __init__(self, folder, port, cluster_ports):
        self.port = port
        self.log = folder / "log"
        folder.mkdir()
        shards = "".join(SHARD.format(each) for each in cluster_ports)
        config = folder / "config.xml"
        config.write_text(CONFIG.format(port=port, folder=folder, shards=shards))
        with self.log.open("w") as log:
            self.process = subprocess.Popen(
                [BUILD / "clickhouse-server", f"--config-file={config}"], cwd=folder,
                stdin=subprocess.DEVNULL, stdout=log, stderr=log)

    def wait_until_ready(self):
        deadline = time.monotonic() + 120
        while self.client("--query", "SELECT 1", status=None).returncode:
            assert self.process.poll() is None and time.monotonic() < deadline, self.log.read_text()
            time.sleep(0.1)

    def stop(self):
        self.process.kill()
        self.process.wait()

    @property
    def client_command(self):
        return ["clickhouse-client", "--host", "127.0.0.1", "--port", str(self.port)]

    def client(self, *words, **options):
        return run(*self.client_command, *words, **options)

    def execute(self, sql, output="TabSeparated"):
        return self.client("--multiquery", "--format", output, input=sql).stdout

    def insert(self, stream, **options):
        return self.client("--insert_distributed_sync=1", "--query", INSERT, input=stream,
                           text=False, **options)


@contextmanager
def cluster(folder, size):
    ports = free_ports(size)
    with ExitStack() as stack:
        servers = []
        for port in ports:
            servers.append(Server(folder / str(port), port, ports))
            stack.callback(servers[-1].stop)
        for server in servers:
            server.wait_until_ready()
        yield servers


class Chdb:
    def __init__(self, folder):
        self.folder = folder

    def execute(self, sql, output="TabSeparated", **options):
        script = Path(__file__).with_name("chdb.js")
        return run("node", script, self.folder / "tables", sql, output, **options).stdout

    def insert(self, stream, status=0):
        file = self.folder / "stream"
        file.write_bytes(stream)
        self.execute(INSERT.replace("FORMAT", f"FROM INFILE '{file}' FORMAT"),
                     status=status and 1)
