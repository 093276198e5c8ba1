"""What one connection cannot show of foreign keys, sequences, indexes and temporary tables."""

import io
import struct
from contextlib import closing

import psycopg2

import transactions_test
from harness import connect, execute, query, wait_until
from transactions_test import code_of


class Schema(transactions_test.TransactionTest):
    def setUp(self):
        super().setUp()
        self.one = self.connect(cluster=0, role="follower")
        self.other = self.connect(cluster=1, role="coordinator")

    def test_a_delete_sees_the_child_that_was_committed_while_it_waited(self):
        for key, (level, action, code) in enumerate([
                ("READ COMMITTED", "NO ACTION", "23503"), ("READ COMMITTED", "CASCADE", None),
                ("REPEATABLE READ", "RESTRICT", "23503"),
                ("REPEATABLE READ", "CASCADE", "40001")], 1):
            with self.subTest(level=level, action=action):
                execute(self.one, f"CREATE TABLE child (id int REFERENCES t ON DELETE {action})")
                execute(self.other, f"BEGIN ISOLATION LEVEL {level}; SELECT count(*) FROM child")
                execute(self.one, f"BEGIN; INSERT INTO child VALUES ({key})")
                delete = self.start_waiting(self.other, f"DELETE FROM t WHERE id = {key}", code_of)
                execute(self.one, "COMMIT")
                self.assertEqual(delete.result(), code)
                execute(self.other, "COMMIT")
                self.assertEqual(self.system.query(
                    "SELECT * FROM child WHERE id NOT IN (SELECT id FROM t)"), [])
                execute(self.one, "DROP TABLE child")

    def test_a_child_waits_for_a_parents_delete_but_not_for_its_update(self):
        self.create_table("child", "id int REFERENCES t")
        execute(self.one, "BEGIN; UPDATE t SET n = 1 WHERE id = 1; DELETE FROM t WHERE id = 2")
        execute(self.other, "INSERT INTO child VALUES (1)")
        insert = self.start_waiting(self.other, "INSERT INTO child VALUES (2)", code_of)
        execute(self.one, "COMMIT")
        self.assertEqual(insert.result(), "23503")

    def test_a_new_constraint_sees_the_row_that_was_committed_while_it_waited(self):
        execute(self.other, "BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT count(*) FROM t")
        execute(self.one, "BEGIN; UPDATE t SET n = -1 WHERE id = 1")
        alter = self.start_waiting(self.other, "ALTER TABLE t ADD CHECK (n >= 0)", code_of)
        execute(self.one, "COMMIT")
        self.assertEqual(alter.result(), "23514")
        execute(self.other, "ROLLBACK")

    def test_gateways_never_share_a_value_and_all_follow_setval(self):
        self.create_table("numbered", "id serial PRIMARY KEY")
        fill = "INSERT INTO numbered SELECT FROM generate_series(1, 500)"
        list(self.background.map(execute, [self.one, self.other], [fill, fill]))
        execute(self.one, "SELECT setval('numbered_id_seq', 70000)")
        self.assertEqual(execute(self.other, "SELECT count(*), nextval('numbered_id_seq') "
                                             "FROM numbered"), [(1000, 70001)])

    def test_a_temporary_table_is_private_and_ends_with_its_connection(self):
        listed = "SELECT 1 FROM omega.fragments WHERE table_name = 'mine'"
        with closing(connect(self.system.url)) as owner:
            execute(owner, "CREATE TEMP TABLE mine (a int)")
            self.assertEqual(code_of(self.other, "SELECT * FROM mine"), "42P01")
            self.assertTrue(self.system.query(listed))
        wait_until(lambda: not self.system.query(listed), "the table is dropped")

    def test_selective_filters_use_indexes_and_old_snapshots_do_not(self):
        self.create_table("wide", "id int PRIMARY KEY, a int, b text")
        execute(self.one, "INSERT INTO wide SELECT i, i * 7 % 40000, 'k' || i "
                          "FROM generate_series(1, 80000) i")
        execute(self.other, "BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT count(*) FROM t")
        execute(self.one, "CREATE INDEX by_a ON wide (a); CREATE UNIQUE INDEX by_b ON wide (b)")
        self.assertEqual(execute(self.other, "SELECT count(*) FROM wide WHERE a = 7"), [(2,)])
        execute(self.other, "COMMIT")
        execute(self.one, "UPDATE wide SET a = 7, b = 'new' WHERE b = 'k5'")
        for where, index, ids in [("a = 7", "by_a", [1, 5, 40001]), ("a = 35", "by_a", [40005]),
                                  ("a BETWEEN 13 AND 14", "by_a", [2, 22859, 40002, 62859]),
                                  ("b IN ('new', 'k5', 'k9')", "by_b", [5, 9])]:
            select = f"SELECT id FROM wide WHERE {where} ORDER BY id"
            self.assertIn(f"Scan {index}", str(execute(self.other, f"EXPLAIN {select}")))
            self.assertEqual(execute(self.other, select), [(each,) for each in ids])
        self.assertNotIn("by_a", str(execute(self.one, "EXPLAIN SELECT * FROM wide WHERE a > 7")))

    def test_a_new_fragment_key_or_column_keeps_the_rows_across_a_restart(self):
        files = "SELECT sum(bytes) FROM omega.fragments WHERE table_name = 't'"
        execute(self.one, "ALTER TABLE t SET (fragment_key = n)")
        self.assertEqual(query(self.system.url, "SELECT count(*) FROM omega.fragments "
                                                "WHERE table_name = 't' AND row_count > 0"), [(1,)])
        before = self.system.query(files)
        execute(self.one, "ALTER TABLE t ADD note text DEFAULT 'old'")
        self.assertEqual(self.system.query(files), before)
        execute(self.other, "UPDATE t SET note = 'new' WHERE id = 1")
        self.system.kill(self.system.modules())
        self.system.up()
        self.assertEqual(self.system.query("SELECT note, count(*) FROM t GROUP BY 1 ORDER BY 1"),
                         [("new", 1), ("old", transactions_test.ROWS - 1)])

    def test_copy_writes_and_reads_binary_and_other_encodings(self):
        self.create_table("copied", "id serial, word text")
        binary = (b"PGCOPY\n\xff\r\n\0" + struct.pack("!iihi", 0, 0, 1, 2) + "é".encode()
                  + struct.pack("!hih", 1, -1, -1))
        cursor = self.one.cursor()
        cursor.copy_expert("COPY copied (word) FROM STDIN BINARY", io.BytesIO(binary))
        for options, expected in [("FORMAT binary", binary), ("ENCODING latin1", b"\xe9\n\\N\n")]:
            output = io.BytesIO()
            cursor.copy_expert(f"COPY (SELECT word FROM copied ORDER BY id) TO STDOUT ({options})",
                               output)
            self.assertEqual(output.getvalue(), expected)
        with self.assertRaises(psycopg2.errors.UntranslatableCharacter):
            cursor.copy_expert("COPY (SELECT '€') TO STDOUT (ENCODING latin1)", io.BytesIO())
