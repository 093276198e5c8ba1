"""PostgreSQL's protocol, message by message: signing in, both kinds of query, COPY and cancel."""

import random
import struct
from contextlib import ExitStack, suppress

from harness import SystemTest, wait_until
from wire import (FLUSH, PROTOCOL, SSL_REQUEST, SYNC, Wire, bind, close, describe, execute,
                  message, packet, parse, query, signed_in, strings)

INT2, INT4, INT8, TEXT = 21, 23, 20, 25


class WireTest(SystemTest):
    """Each test has a connection to a follower, and a table of three rows."""

    shape = "2x2"

    def setUp(self):
        self.url = self.system.modules(role="follower")[0].url
        self.create_table("t", "id int PRIMARY KEY, name text CHECK (name <> '')")
        self.wire = self.enterContext(signed_in(self.url))
        self.expect([query("COPY t FROM STDIN"), message("d", b"1\ta\n2\tb\n3\t\\N\n"),
                     message("c")], "G", "C COPY 3", "Z I")

    def expect(self, messages, *answers):
        self.assertEqual(self.wire.ask(*messages, until=answers[-1][0]), list(answers))

    def expect_count(self, count):
        self.assertEqual(self.wire.ask(query("SELECT count(*) FROM t"))[1], (b"%d" % count,))


class SigningIn(WireTest):
    def sign_in(self, **options):
        with Wire(self.url) as wire:
            return wire.sign_in(**options)

    def test_encryption_is_declined_and_settings_are_reported(self):
        with Wire(self.url) as wire:
            wire.send(packet(struct.pack(">I", SSL_REQUEST)))
            self.assertEqual(wire.input.read(1), b"N")
            answers = wire.sign_in(application_name="me", options="-c lock_timeout=5s")
            self.assertLessEqual({"S application_name=me", "S client_encoding=UTF8", "K", "Z I",
                                  "S integer_datetimes=on", "S DateStyle=ISO, MDY"}, set(answers))
            self.assertIn((b"5s",), wire.ask(query("RESET ALL; SHOW lock_timeout")))
            self.assertIn("S application_name=you", wire.ask(query("SET application_name = you")))

    def test_what_is_wrong_is_refused_with_its_code(self):
        for options, code in [({"password": "wrong"}, "28P01"), ({"user": "nobody"}, "28P01"),
                              ({"database": "other"}, "3D000"), ({"version": 4 << 16}, "0A000"),
                              ({"no_such_setting": "1"}, "42704"), ({"options": "-x"}, "42601")]:
            with self.subTest(options):
                self.assertEqual(self.sign_in(**options), [f"E {code}", "closed"])

    def test_a_newer_client_is_told_to_fall_back(self):
        answers = self.sign_in(version=PROTOCOL + 2)
        self.assertEqual((answers[0], answers[-1]), ("v", "Z I"))

    def test_too_many_clients_are_refused_until_one_leaves(self):
        limit = int(self.wire.ask(query("SHOW max_connections"))[1][0])
        with ExitStack() as crowd:
            for _ in range(limit - 1):
                last = crowd.enter_context(signed_in(self.url))
            self.assertEqual(self.sign_in(), ["E 53300", "closed"])
            self.assertEqual(len(self.system.modules(state="up")), 4)
            self.assertEqual(last.ask(message("X")), ["closed"])
            self.assertEqual(self.sign_in()[-1], "Z I")

    def test_garbage_ends_only_its_own_connection(self):
        rng = random.Random(1)
        valid = [parse("SELECT name, $2::numeric FROM t WHERE id = $1", "s", [INT4]),
                 bind(b"\0\0\0\1", b"1.5", statement="s", formats=[1, 0], results=[1]),
                 describe("P"), execute(limit=1), close("S", "s"), query("SHOW ALL")]
        for _ in range(200):
            messages = [bytearray(each) for each in valid]
            for victim in rng.sample(messages, 2):
                victim[rng.choice([0, *range(5, len(victim))])] = rng.randrange(256)
            with signed_in(self.url) as wire, suppress(ConnectionError):
                wire.ask(*messages, SYNC, message("X"), until=None)
            with Wire(self.url) as wire, suppress(ConnectionError):
                wire.ask(packet(rng.randbytes(rng.randrange(40))), until=None)
        self.expect_count(3)


class SimpleQueries(WireTest):
    def test_each_statement_is_answered_until_one_fails(self):
        self.expect([query("SELECT 1 AS n; ; SELECT name FROM t WHERE id > 2; SAVEPOINT s; END")],
                    f"T n:{INT4}", (b"1",), "C SELECT 1", f"T name:{TEXT}", (None,), "C SELECT 1",
                    "E 25P01", "Z I")
        self.expect([query(" ; -- nothing")], "I", "Z I")

    def test_the_status_follows_the_block(self):
        self.expect([query("COMMIT")], "N 25P01", "C COMMIT", "Z I")
        self.expect([query("BEGIN; BEGIN")], "C BEGIN", "N 25001", "C BEGIN", "Z T")
        self.expect([query("nonsense")], "E 42601", "Z E")
        self.expect([query("COMMIT")], "C ROLLBACK", "Z I")

    def test_an_errors_position_counts_characters_of_the_whole_message(self):
        self.wire.ask(query("SELECT 'ééé'; SELECT nope FROM t"))
        self.assertEqual((self.wire.fields["C"], self.wire.fields["P"]), ("42703", "22"))

    def test_text_that_is_not_utf8_is_refused(self):
        self.expect([message("Q", b"SELECT name FROM t WHERE id = 1 -- \xff\0")], "E 22021", "Z I")

    def test_a_failed_copy_keeps_nothing_and_its_rest_is_ignored(self):
        start, data = query("COPY t FROM STDIN"), message("d", b"4\td\n")
        self.expect([start, data, message("f", strings("no"))], "G", "E 57014", "Z I")
        self.expect([start, data, message("d", b"5\t\n"), data, message("c")],
                    "G", "E 23514", "Z I")
        self.assertEqual(self.wire.fields["n"], "t_name_check")
        self.assertIn("line 2", self.wire.fields["W"])
        with signed_in(self.url) as other:
            other.ask(start, data, until="G")
        self.expect_count(3)

    def test_copy_out_sends_a_message_for_each_row(self):
        self.expect([query("COPY (SELECT * FROM t WHERE id > 1 ORDER BY id) TO STDOUT CSV HEADER")],
                    "H", "d id,name\n", "d 2,b\n", "d 3,\n", "c", "C COPY 2", "Z I")

    def test_only_the_right_key_cancels_and_only_what_runs(self):
        self.wire.cancel()
        with signed_in(self.url) as holder:
            holder.ask(query("SELECT pg_advisory_lock(1)"))
            waiters = "SELECT count(*) FROM omega.locks WHERE NOT granted"
            self.wire.send(query("SELECT pg_advisory_lock(1)"))
            wait_until(lambda: self.system.query(waiters) == [(1,)], "it waits")
            self.wire.cancel(self.wire.key[:4] + b"\0\0\0\0")
            self.assertEqual(self.system.query(waiters), [(1,)])
            self.wire.cancel()
            self.assertEqual(self.wire.ask()[-2:], ["E 57014", "Z I"])
        self.expect_count(3)

    def test_idling_in_a_transaction_ends_the_connection(self):
        self.wire.ask(query("SET idle_in_transaction_session_timeout = 20; BEGIN"))
        self.assertEqual(self.wire.ask(), ["E 25P03", "closed"])


class ExtendedQueries(WireTest):
    def test_parameter_types_are_inferred(self):
        for sql, types, rows in [
                ("SELECT name FROM t WHERE id = $1", f"t {INT4}", f"T name:{TEXT}"),
                ("SELECT id FROM t WHERE name < $2 LIMIT $1", f"t {INT8} {TEXT}", f"T id:{INT4}"),
                ("INSERT INTO t VALUES ($1, $2)", f"t {INT4} {TEXT}", "n"),
                ("EXPLAIN SELECT $1 + 1", f"t {INT4}", f"T QUERY PLAN:{TEXT}"),
                ("SHOW timezone", "t", f"T TimeZone:{TEXT}"), ("BEGIN", "t", "n"), ("", "t", "n")]:
            with self.subTest(sql):
                self.expect([parse(sql), describe("S"), SYNC], "1", types, rows, "Z I")

    def test_each_parameter_and_column_has_its_own_format(self):
        self.expect([parse("SELECT id, id, $2 AS s FROM t WHERE id = $1", types=[INT2]),
                     bind(b"\0\2", b"x", formats=[1, 0], results=[0, 1, 1]), describe("P"),
                     execute(), SYNC],
                    "1", "2", f"T id:{INT4} id:{INT4}:binary s:{TEXT}:binary",
                    (b"2", b"\0\0\0\2", b"x"), "C SELECT 1", "Z I")

    def test_a_pipeline_is_one_transaction_and_an_error_skips_its_rest(self):
        four, one, five = (bind(key, statement="s") + execute() for key in (b"4", b"1", b"5"))
        self.expect([parse("INSERT INTO t VALUES ($1, 'x')", "s"), four, one, five, SYNC],
                    "1", "2", "C INSERT 0 1", "2", "E 23505", "Z I")
        self.expect_count(3)
        self.expect([four, FLUSH], "2", "C INSERT 0 1")
        self.expect([five, SYNC], "2", "C INSERT 0 1", "Z I")
        self.expect_count(5)

    def test_a_suspended_portal_keeps_its_rows_until_its_transaction_ends(self):
        self.wire.ask(query("BEGIN"))
        self.expect([parse("SELECT id FROM t ORDER BY id"), bind(portal="p"), execute("p", 1),
                     SYNC], "1", "2", (b"1",), "s", "Z T")
        self.expect([query("DELETE FROM t")], "C DELETE 3", "Z T")
        self.expect([execute("p", 1), execute("p", 5), execute("p"), SYNC],
                    (b"2",), "s", (b"3",), "C SELECT 1", "C SELECT 0", "Z T")
        self.wire.ask(query("COMMIT"))
        self.expect([execute("p"), SYNC], "E 34000", "Z I")

    def test_a_cursor_is_a_portal_and_a_prepared_statement_is_shared_with_sql(self):
        self.wire.ask(query("BEGIN; PREPARE s AS SELECT name FROM t WHERE id = $1"))
        self.expect([bind(b"2", statement="s"), execute(), SYNC], "2", (b"b",), "C SELECT 1", "Z T")
        self.expect([parse("DECLARE c CURSOR FOR SELECT id FROM t WHERE id > $1 ORDER BY id"),
                     bind(b"1"), execute(), describe("P", "c"), execute("c", 1),
                     parse("FETCH ALL c"), bind(results=[1]), execute(), SYNC],
                    "1", "2", "C DECLARE CURSOR", f"T id:{INT4}", (b"2",), "s",
                    "1", "2", (b"\0\0\0\3",), "C FETCH 1", "Z T")
        self.expect([parse("CLOSE ALL"), bind(), execute(), SYNC],
                    "1", "2", "C CLOSE CURSOR ALL", "Z T")
        self.expect([query("DECLARE c BINARY CURSOR FOR SELECT 1 AS n; FETCH c; END")],
                    "C DECLARE CURSOR", f"T n:{INT4}:binary", (b"\0\0\0\1",), "C FETCH 1",
                    "C COMMIT", "Z I")

    def test_mistakes_get_their_codes(self):
        self.wire.ask(parse("SELECT name FROM t WHERE id = $1", "s"), SYNC)
        for messages, code in [
                ([parse("SELECT 1", "s")], "42P05"), ([parse("SELECT 1; SELECT 2")], "42601"),
                ([parse("SELECT $2::int")], "42P18"), ([bind(statement="other")], "26000"),
                ([bind(statement="s")], "08P01"), ([bind(b"one", statement="s")], "22P02"),
                ([bind(b"1", statement="s", results=[0, 0])], "08P01"),
                ([bind(b"1", statement="s", portal="p")] * 2, "42P03"),
                ([describe("P", "other")], "34000"), ([message("E", b"p")], "08P01"),
                ([close("S", "s"), describe("S", "s")], "26000")]:
            with self.subTest(messages):
                self.assertEqual(self.wire.ask(*messages, SYNC)[-2:], [f"E {code}", "Z I"])

    def test_a_prepared_statement_follows_its_table(self):
        run = [bind(b"1", statement="s"), execute(), SYNC]
        self.wire.ask(parse("SELECT name FROM t WHERE id = $1", "s"), *run)
        self.system.query("DROP TABLE t; CREATE TABLE t (name text, id int PRIMARY KEY)",
                          "INSERT INTO t VALUES ('new', 1)")
        self.expect(run, "2", (b"new",), "C SELECT 1", "Z I")
        self.system.query("DROP TABLE t; CREATE TABLE t (id int PRIMARY KEY, name date)")
        self.assertEqual(self.wire.ask(*run)[-2:], ["E 0A000", "Z I"])
