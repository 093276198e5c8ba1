"""Each right is enforced through every module and on every route, and no secret is shown."""

import base64
import json
import re
import subprocess
import urllib.error
import urllib.request
from contextlib import closing
from pathlib import Path
from urllib.parse import quote

import psycopg2

import wire
from harness import OMEGA, SystemTest, connect, execute, omega, query

PASSWORD = "s3cret-of-\u212b-ann"  # Clients normalise that letter.
DENIED = "42501"

# The first of each takes the keyed path.
STATEMENTS = {
    "SELECT": ["SELECT v FROM s.t WHERE id = 1", "SELECT sum(v) FROM s.t", "COPY s.t TO STDOUT",
               "COPY (SELECT * FROM s.t) TO STDOUT", "EXPLAIN SELECT * FROM s.t",
               "WITH w AS (SELECT * FROM s.t) SELECT (SELECT count(*) FROM w)",
               "DECLARE c CURSOR FOR SELECT * FROM s.t",
               "CREATE TEMP TABLE mine AS SELECT * FROM s.t", "LOCK s.t IN ACCESS SHARE MODE"],
    "INSERT": ["INSERT INTO s.t VALUES (3, 3)", "INSERT INTO s.t VALUES (3, 3), (4, 4)",
               "COPY s.t FROM STDIN"],
    "UPDATE": ["UPDATE s.t SET v = 0 WHERE id = 1", "UPDATE s.t SET v = 0", "LOCK s.t",
               "SELECT v FROM s.t WHERE id = 1 FOR UPDATE", "SELECT v FROM s.t FOR SHARE",
               "INSERT INTO s.t VALUES (1, 1) ON CONFLICT (id) DO UPDATE SET v = 0"],
    "DELETE": ["DELETE FROM s.t WHERE id = 1", "DELETE FROM s.t"],
    "TRUNCATE": ["TRUNCATE s.t"],
    "REFERENCES": ["CREATE TABLE s.child (id int REFERENCES s.t)"],
}
ALSO_NEEDED = {"UPDATE": "SELECT, INSERT", "DELETE": "SELECT"}
FOR_ADMINISTRATORS = [
    "SELECT omega.checkpoint_begin()", "SELECT omega.move_fragment(0, 1)", "CALL omega.scrub()",
    "SELECT omega.join_cluster(1)", "SELECT omega.retire_cluster(1)", "CREATE ROLE eve",
    "SELECT omega.packet_sign('')", "SELECT omega.packet_send('')",
    "SELECT omega.packet_fetch('', '')", "SELECT omega.packet_recall('')",
    "SELECT * FROM omega.packets", "SELECT * FROM omega.distributed_settings",
    "SET ROLE omega", "SET SESSION AUTHORIZATION omega", "SELECT set_config('role', 'omega', true)"]
END_OF_COPY = wire.message("c")  # Ignored outside a COPY.


def failure(answers):
    return next((each[2:] for each in answers if isinstance(each, str) and each[:2] == "E "), None)


def outcomes(client, sql):
    """The SQLSTATEs under both protocols; None for a success. Nothing is committed."""
    begin, rollback = wire.query("BEGIN"), wire.query("ROLLBACK")
    found = set()
    for messages in ([wire.query(sql), END_OF_COPY],
                     [wire.parse(sql), wire.bind(), wire.execute(), END_OF_COPY, wire.SYNC]):
        client.ask(begin)
        found.add(failure(client.ask(*messages)))
        client.ask(rollback)
    return found


def as_role(url, name="ann", password=PASSWORD):
    return re.sub("//.*@", f"//{name}:{quote(password)}@", url)


class Access(SystemTest):
    def setUp(self):
        self.admin = self.enterContext(closing(connect(self.system.url)))
        self.run_sql(f"""CREATE ROLE staff; CREATE USER ann PASSWORD '{PASSWORD}' IN ROLE staff;
                         CREATE SCHEMA s; GRANT ALL ON SCHEMA s TO ann;
                         CREATE TABLE s.t (id int PRIMARY KEY, v int CHECK (v >= 0));
                         INSERT INTO s.t VALUES (1, 1), (2, 4711)""")
        self.addCleanup(self.run_sql, "DROP SCHEMA s CASCADE; DROP ROLE IF EXISTS ann, staff")
        self.urls = [module.url for module in self.system.modules()]
        normalised = PASSWORD.replace("\u212b", "\u00c5")
        self.clients = [self.enterContext(wire.signed_in(as_role(url, password=normalised)))
                        for url in self.urls]

    def run_sql(self, sql):
        return execute(self.admin, sql)

    def expect(self, sqlstate, statements):
        for client in self.clients:
            for sql in statements:
                self.assertEqual(outcomes(client, sql), {sqlstate}, f"{sql} at {client.url.port}")

    def refusal(self, url):
        with self.assertRaises(psycopg2.OperationalError) as caught:
            connect(url)
        return str(caught.exception)

    def test_each_right_allows_its_statements_from_grant_to_revoke(self):
        for right, statements in STATEMENTS.items():
            self.run_sql(f"GRANT {ALSO_NEEDED.get(right, 'TRIGGER')} ON s.t TO ann")
            self.expect(DENIED, statements)
            self.run_sql(f"GRANT {right} ON s.t TO ann")
            self.expect(None, statements)
            self.run_sql(f"REVOKE {right} ON s.t FROM ann")
            self.expect(DENIED, statements[:1])
            self.run_sql("REVOKE ALL ON s.t FROM ann")

    def test_a_prepared_statement_stops_at_once_however_the_right_was_lost(self):
        run = [wire.bind(b"1", statement="p"), wire.execute(), wire.SYNC]
        self.run_sql("GRANT SELECT ON s.t TO staff")
        for client in self.clients:
            client.ask(wire.parse("SELECT v FROM s.t WHERE id = $1", "p"), wire.SYNC)
        for give, take in [
                ("GRANT staff TO ann", "REVOKE staff FROM ann"),
                ("ALTER ROLE ann SUPERUSER", "ALTER ROLE ann NOSUPERUSER"),
                ("ALTER TABLE s.t OWNER TO ann", "ALTER TABLE s.t OWNER TO omega"),
                ("GRANT SELECT ON s.t TO PUBLIC", "REVOKE ALL ON SCHEMA s FROM ann"),
                ("GRANT USAGE ON SCHEMA s TO PUBLIC", "DROP ROLE ann")]:
            for change, expected in ((give, None), (take, DENIED)):
                self.run_sql(change)
                self.assertEqual({failure(client.ask(*run)) for client in self.clients},
                                 {expected}, change)

    def test_the_system_is_the_administrators(self):
        self.expect(DENIED, FOR_ADMINISTRATORS)
        url = as_role(self.urls[0])
        self.assertIn("permission denied", omega("checkpoint", url, "--to",
                                                 self.system.root / "taken", status=1).stderr)
        self.assertIn("permission denied", omega(
            "load", url, "s.t", self.system.write("rows.csv", "id,v\n7,7\n"), status=1).stderr)
        self.assertIn('"role" cannot be changed', self.refusal(url + "?options=-crole%3Domega"))
        self.run_sql("ALTER ROLE ann SUPERUSER")
        self.expect(None, ["CREATE ROLE eve", "SET ROLE omega"])

    def test_no_statement_reaches_the_servers_files(self):
        path = self.system.root / "unwritten"
        with wire.signed_in(self.urls[0]) as client:
            for sql in (f"COPY s.t TO '{path}'", f"COPY s.t FROM '{self.system.dir}/secret'",
                        f"COPY s.t TO PROGRAM 'touch {path}'"):
                self.assertEqual(outcomes(client, sql), {"0A000"})
        self.assertFalse(path.exists())

    def test_others_statements_and_rows_stay_theirs(self):
        [(pid,)] = self.run_sql("SELECT pg_backend_pid() AS of_the_administrator")
        self.expect(DENIED, [f"SELECT pg_cancel_backend({pid})",
                             f"SELECT pg_terminate_backend({pid})"])
        for url in map(as_role, self.urls):
            self.assertEqual(query(url, f"SELECT query FROM pg_stat_activity WHERE pid = {pid} "
                                        f"UNION SELECT query FROM omega.queries WHERE pid = {pid}"),
                             [("<insufficient privilege>",)])
        own = self.clients[-1].ask(wire.query("SELECT pg_backend_pid()"))[1][0].decode()
        self.assertEqual(query(as_role(self.urls[0]), f"SELECT pg_cancel_backend({own})"),
                         [(True,)])

        self.run_sql("GRANT UPDATE ON s.t TO ann")
        self.run_sql("BEGIN; UPDATE s.t SET v = 2 WHERE id = 1")
        keys = "SELECT DISTINCT key IS NULL FROM omega.locks WHERE kind = 'key'"
        self.assertEqual((query(as_role(self.urls[0]), keys), self.run_sql(keys)),
                         ([(True,)], [(False,)]))
        self.run_sql("COMMIT")
        self.clients[0].ask(wire.query("UPDATE s.t SET v = -1"))
        self.assertEqual(self.clients[0].fields["C"], "23514")
        self.assertNotIn("D", self.clients[0].fields)

    def test_signing_in_follows_the_latest_definition(self):
        self.run_sql("ALTER ROLE staff PASSWORD 'x'")
        query(as_role(self.urls[0]), "ALTER ROLE ann PASSWORD 'new'")
        for url in reversed(self.urls):
            self.assertIn("authentication failed", self.refusal(as_role(url)))
            self.assertIn("authentication failed", self.refusal(as_role(url, "nobody")))
            self.assertIn("not permitted to log in", self.refusal(as_role(url, "staff", "x")))
            self.assertEqual(query(as_role(url, password="new"), "SELECT current_user"), [("ann",)])
        hashed = psycopg2.extensions.encrypt_password("hashed", "ann", self.admin)
        self.run_sql(f"ALTER ROLE ann PASSWORD '{hashed}'")
        url = as_role(self.urls[-1], password="hashed")
        self.assertEqual(query(url, "SET ROLE staff", "SELECT session_user, current_user"),
                         [("ann", "staff")])
        self.run_sql("REVOKE CONNECT ON DATABASE omega FROM PUBLIC")
        self.assertIn("permission denied for database", self.refusal(url))
        self.run_sql("GRANT CONNECT ON DATABASE omega TO PUBLIC; ALTER ROLE ann PASSWORD NULL")
        self.assertIn("authentication failed", self.refusal(url))

    def test_the_status_page_shows_what_the_visitors_role_may_see(self):
        [(port,)] = self.run_sql("SELECT min(status_port) FROM omega.modules")

        def visit(password):
            token = base64.b64encode(f"ann:{password}".encode()).decode()
            request = urllib.request.Request(f"http://127.0.0.1:{port}/status.json",
                                             headers={"Authorization": f"Basic {token}"})
            opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
            with opener.open(request) as answer:
                return json.load(answer)

        self.assertEqual({row["query"] for row in visit(PASSWORD)["queries"]["rows"]
                          if row["user_name"] == "omega"}, {"<insufficient privilege>"})
        with self.assertRaisesRegex(urllib.error.HTTPError, "401"):
            visit("wrong")

    def test_no_secret_is_in_a_view_a_log_or_a_process_list(self):
        for sql in ("alter user ann /* new */ password $$s3cret$$",
                    "CREATE USER x PASWORD 's3cret'"):
            self.clients[0].ask(wire.query(sql))
        shown = [str(self.run_sql(f'SELECT * FROM {schema}."{name}"')) for schema, name in
                 self.run_sql("SELECT schemaname, viewname FROM pg_views UNION "
                              "SELECT schemaname, tablename FROM pg_tables")]
        self.assertIn("CREATE USER x PASWORD <hidden>", str(shown))
        shown += [path.read_text() for path in self.system.dir.glob("*/*.log")]
        shown += [Path(f"/proc/{module.pid}/{part}").read_text(errors="replace")
                  for module in self.system.modules() for part in ("cmdline", "environ")]
        secrets = [(self.system.dir / name).read_text().strip() for name in ("secret", "password")]
        for secret in ("s3cret", "SCRAM-SHA-256$", *secrets):
            self.assertFalse([text[:80] for text in shown if secret in text], secret)

        url = as_role(self.urls[0], password="s3cret")
        with subprocess.Popen([OMEGA, "sql", url, "--csv"],
                              stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as shell:
            print("SELECT 1 AS one;", file=shell.stdin, flush=True)
            self.assertEqual(shell.stdout.readline(), "one\n")
            self.assertNotIn("s3cret", Path(f"/proc/{shell.pid}/cmdline").read_text())
            shell.communicate()
