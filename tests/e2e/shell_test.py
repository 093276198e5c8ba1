"""omega sql, in scripts and on a terminal."""

from harness import PATIENCE_SECONDS, SystemTest, omega
from terminal import Terminal

CTRL_C, CTRL_D, PREVIOUS_ENTRY = "\x03", "\x04", "\x10"
PROMPT = "omega=> "


class Scripts(SystemTest):
    shape = "1x1"

    def test_tables_are_aligned_by_display_width(self) -> None:
        self.create_table("t", "n int, word text, rest text")
        script = "COPY t FROM STDIN;\n7\t日本\tx\n1000\tZoë\t\\N\n\\.\nSELECT * FROM t ORDER BY n"
        self.assertEqual(omega("sql", self.system.dir, stdin=script).stdout.splitlines(),
                         ["COPY 2",
                          "    n | word | rest",
                          "------+------+------",
                          "    7 | 日本 | x",
                          " 1000 | Zoë  |",
                          "(2 rows)", ""])

    def test_csv_tells_null_from_the_empty_string(self) -> None:
        sql = """SELECT NULL::text AS a, '' AS b, 'x,"y"' AS c, E'1\\n2' AS d"""
        self.assertEqual(omega("sql", self.system.url, "--csv", "-c", sql).stdout,
                         'a,b,c,d\n,"","x,""y""","1\n2"\n')

    def test_commands_and_files_run_in_the_order_given(self) -> None:
        path = self.system.write("two.sql", "\ufeffSELECT ';' AS b; -- ;\r\nSELECT 3\r\nAS c")
        done = omega("sql", self.system.dir, "--csv", "-c", "SELECT 1 AS a", "-f", path,
                     "-c", f"\\i {path}")
        self.assertEqual(done.stdout.split(), ["a", "1"] + 2 * ["b", ";", "c", "3"])

    def test_an_error_has_a_caret_and_stops_the_script(self) -> None:
        done = omega("sql", self.system.dir, "--csv", status=1,
                     stdin="SELECT 1 AS a;\nSELECT 2,\n'日本', nope;\nSELECT 3;\n")
        self.assertEqual(done.stdout, "a\n1\n")
        self.assertEqual(done.stderr.splitlines(),
                         ['ERROR 42703: column "nope" does not exist',
                          "LINE 2: '日本', nope",
                          "                ^",
                          "Stopped at line 3 of standard input."])

    def test_work_and_skew_are_drawn(self) -> None:
        self.create_table("t", "id int PRIMARY KEY")
        omega("load", self.system.dir, "t", "-", stdin="\n".join(map(str, range(3200))))
        work = omega("sql", self.system.dir, "-c", "SELECT sum(id) FROM t", "-c", "\\work").stdout
        self.assertRegex(work, r"c0m0 .* 3,200 \| █+\n")
        skew = omega("sql", self.system.dir, "-c", "\\skew t").stdout
        self.assertEqual(skew.count(" 100 | █"), 32)


class Typing(SystemTest):
    shape = "1x3"

    def open_shell(self) -> Terminal:
        terminal = self.enterContext(Terminal(self.system.root, "sql", self.system.dir))
        terminal.expect(PROMPT)
        return terminal

    def test_a_statement_of_several_lines_is_one_entry_of_the_history(self) -> None:
        first = self.open_shell()
        first.type("SELECT (6 *\n")
        first.expect("omega(> ")
        first.type("7) AS answer;\n")
        first.expect(" 42\r\n")
        first.expect(PROMPT)
        first.type(CTRL_D)
        self.assertEqual(first.process.wait(PATIENCE_SECONDS), 0)
        second = self.open_shell()
        second.type(PREVIOUS_ENTRY + "\n")
        second.expect(" 42\r\n")

    def test_ctrl_c_drops_what_was_typed(self) -> None:
        terminal = self.open_shell()
        terminal.type("SELECT 'never closed\n")
        terminal.expect("omega'> ")
        terminal.type(CTRL_C)
        terminal.expect(PROMPT)
        terminal.type("SELECT 6 * 7;\n")
        terminal.expect(" 42\r\n")

    def test_ctrl_c_cancels_a_statement(self) -> None:
        terminal = self.open_shell()
        terminal.type("SELECT 6 * 7; SELECT sum(n % 7) FROM generate_series(1, 1000000000000) n;\n")
        terminal.expect("(1 row)")
        for _ in range(PATIENCE_SECONDS):  # One that comes before the statement cancels nothing.
            terminal.type(CTRL_C)
            if terminal.shows("57014", seconds=1):
                break
        terminal.expect("ERROR 57014")

    def test_control_characters_never_arrive_raw(self) -> None:
        hostile = "E'\\x1b[2J\\u009b'"
        for words in (["-c", f"SELECT {hostile}"], ["--csv", "-c", f"SELECT {hostile}"],
                      ["-c", f"SELECT {hostile}::int"]):
            with Terminal(self.system.root, "sql", self.system.dir, *words) as terminal:
                self.assertNotIn("\x1b", terminal.expect("\\x1B[2J\\u009B"))

    def test_it_reconnects_and_says_what_became_of_the_transaction(self) -> None:
        self.create_table("t", "id int PRIMARY KEY")
        self.addCleanup(self.system.up)
        terminal = self.open_shell()
        terminal.type("BEGIN; INSERT INTO t VALUES (1);\n")
        terminal.expect("omega=*> ")
        self.system.kill(self.system.modules(role="coordinator"))
        terminal.type("INSERT INTO t VALUES (2);\n")
        terminal.expect("The open transaction was rolled back")
        terminal.expect("Reconnected")
        terminal.type("SELECT count(*) + 4200 FROM t;\n")
        terminal.expect(" 4200\r\n")
