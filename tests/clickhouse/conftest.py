"""`fleet` is an empty cgrec.profile, in each of the forms that schema/clickhouse/ is meant for."""
import json
import re

import pytest

from servers import SCHEMA, Chdb, cluster
from support.programs import cganalyze


class Fleet:
    def __init__(self, servers):
        self.servers = servers
        self.first, self.last = servers[0], servers[-1]
        for server in servers:
            server.execute("DROP DATABASE IF EXISTS cgrec")
            server.execute((SCHEMA / "tables.sql").read_text())
            if len(servers) > 1:
                server.execute((SCHEMA / "sharded.sql").read_text())

    def send(self, db, *filters, through=None):
        export = cganalyze("export", "-d", db.path, "--format", "clickhouse", *filters, text=False)
        (through or self.first).insert(export.stdout)
        return export.stderr.decode()

    def rows(self, sql):
        """As dicts. Old servers quote their 64-bit numbers; new ones do not."""
        result = json.loads(self.last.execute(sql, "JSON"))
        wide = {column["name"] for column in result["meta"] if "Int64" in column["type"]}
        return [{name: int(value) if name in wide else value for name, value in row.items()}
                for row in result["data"]]

    def column(self, sql):
        return [value for row in self.rows(sql) for value in row.values()]

    def query(self, name, **choices):
        """A query of the schema, with other values after its WITH."""
        sql = (SCHEMA / f"{name}.sql").read_text()
        for alias, value in choices.items():
            sql, found = re.subn(rf"(toDateTime.*|\S+) AS {alias}\b", f"{value} AS {alias}", sql)
            assert found == 1
        return sql

    def report(self, name, **choices):
        sql = self.query(name, **choices)
        return self.last.execute(sql).splitlines() if name == "folded" else self.rows(sql)


@pytest.fixture(scope="session")
def servers(tmp_path_factory):
    with cluster(tmp_path_factory.mktemp("cluster"), 2) as started:
        for server in started:
            server.execute("SYSTEM STOP MERGES")  # which would hide a missing FINAL
        yield started


@pytest.fixture
def shards(servers):
    return Fleet(servers)


@pytest.fixture(params=["two shards", "one server", "chdb"])
def fleet(request, tmp_path):
    if request.param == "chdb":
        return Fleet([Chdb(tmp_path)])
    servers = request.getfixturevalue("servers")
    return Fleet(servers if request.param == "two shards" else servers[:1])
