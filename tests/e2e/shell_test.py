"""omega sql, in scripts and on a terminal."""

import json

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

    def output(self, *commands: str, status: int = 0) -> str:
        done = omega("sql", self.system.dir, *(f"--command={each}" for each in commands),
                     status=status)
        return done.stderr if status else done.stdout

    def test_json_keeps_types_and_digits(self) -> None:
        done = omega("sql", self.system.dir, "--json", "-c",
                     """SELECT n, 0.10 AS d, 'NaN'::float8 AS f, n = 1 AS b, NULL::int AS z,
                     E'"\\n' AS "a b" FROM generate_series(1, 2) n ORDER BY n""")
        self.assertEqual(json.loads(done.stdout, parse_float=str), [
            {"n": n, "d": "0.10", "f": "NaN", "b": n == 1, "z": None, "a b": '"\n'}
            for n in (1, 2)])
        self.assertEqual(self.output("\\format json", "SELECT 1 WHERE false"), "[]\n")

    def test_expanded_output_has_a_line_for_each_column(self) -> None:
        self.assertEqual(self.output("\\x", "SELECT 1 AS n, 'x' AS 日本").splitlines(),
                         ["-[ RECORD 1 ]-", " n    | 1", " 日本 | x", "(1 row)", ""])

    def test_copy_and_o_use_the_clients_files(self) -> None:
        self.create_table("t", 'id int, "from" text')
        source = self.system.write("it's here.csv", 'id,from\n1,"a\nb"\n2,\n')
        quoted, out = str(source).replace("'", "''"), self.system.write("out", "kept")
        self.assertEqual(self.output(f"""\\copy t(id, "from") FROM '{quoted}' CSV HEADER"""),
                         "COPY 2\n")
        self.assertIn("42P01", self.output(f"\\copy missing to {out}", status=1))
        self.assertEqual(out.read_text(), "kept")
        self.output(f"\\copy (SELECT * FROM t WHERE ')' <> '' ORDER BY id) to {out} csv header")
        self.assertEqual(out.read_text(), source.read_text())
        self.assertEqual(self.output("\\format csv", f"\\o {out}", "SELECT 1 AS a", "\\o",
                                     "SELECT 2 AS b"), "b\n2\n")
        self.assertEqual(out.read_text(), "a\n1\n")
        for command, fault in [("\\copy t to /dev/full", "No space"), ("\\copy t", "needs"),
                               ("\\copy t from /nowhere", "could not read"),
                               (f"\\copy t from {out.parent}", "Is a directory")]:
            self.assertIn(fault, self.output(command, status=1))

    def test_tables_are_listed_and_described(self) -> None:
        self.create_table("a_b", "id int PRIMARY KEY, price numeric(8,2) DEFAULT 5")
        self.create_table("axb", "id int")
        self.create_table('"It\'s"', "id int")
        self.assertEqual(self.output("\\format csv", "\\dt A_*"),
                         "schema,name,type\npublic,a_b,table\n")
        self.assertIn("axb", self.output("\\d"))
        self.assertIn("modules", self.output("\\dv omega.*"))
        self.assertRegex(self.output("\\d a_b"),
                         r"(?s)id +\| integer +\| not null.*numeric\(8,2\) \| +\| 5.*KEY \(id\)")
        self.assertIn("table public.It's", self.output('\\d "It\'s"'))
        self.assertIn("no table or view matches", self.output("\\d missing", status=1))

    def test_tables_of_one_name_in_two_schemas_are_told_apart(self) -> None:
        self.create_table("t", "here int")
        self.system.query("CREATE SCHEMA shop", "CREATE TABLE shop.t (there int PRIMARY KEY)",
                          "INSERT INTO shop.t SELECT * FROM generate_series(0, 63)")
        self.addCleanup(self.system.query, "DROP SCHEMA shop CASCADE")
        self.assertNotIn("there", self.output("\\d t"))
        self.assertIn("there", self.output("SET search_path = shop", "\\d t"))
        self.assertEqual(self.output("\\skew shop.t").count(" 2 | █"), 32)
        self.assertNotIn("█", self.output("\\skew t"))
        self.assertEqual(self.output("\\format csv", "\\du"),
                         "name,login,superuser,member_of\nomega,t,t,\n")
        self.assertRegex(self.output("\\dn"), r"shop +\| omega")

    def test_work_and_skew_are_drawn(self) -> None:
        self.create_table("t", "id int PRIMARY KEY")
        omega("load", self.system.dir, "t", "-", stdin="\n".join(map(str, range(3200))))
        work = omega("sql", self.system.dir, "-c", "SELECT sum(id) FROM t", "-c", "\\work").stdout
        self.assertRegex(work, r"c0m0 .* 3,200 \| +100% \| █+\n")
        skew = omega("sql", self.system.dir, "-c", "\\skew T").stdout
        self.assertEqual(skew.count(" 100 | █"), 32)


class Typing(SystemTest):
    shape = "1x3"

    def open_shell(self, size: tuple[int, int] = (0, 0), **environment: str) -> Terminal:
        terminal = self.enterContext(
            Terminal(self.system.root, "sql", self.system.dir, size=size, **environment))
        terminal.expect(PROMPT)
        return terminal

    def test_tab_completes_keywords_tables_columns_commands_and_files(self) -> None:
        self.create_table("weather", 'rainfall int, "Wind Speed" int')
        self.create_table("other", "raining int")
        self.system.query("INSERT INTO weather VALUES (4100, 7)")
        self.system.write("script.sql", "SELECT 6 * 7;")
        terminal = self.open_shell()
        for keys, shown in [('sel\trainf\t+ "Wi\tfro\twea\t;', " 4107\r\n"),
                            ("SELECT 6 * 9 FROM weather w\n\tWHER\tw.rai\t> 0;", " 54\r\n"),
                            ("SELECT count(*) * 11 FROM omega.modu\t;", " 33\r\n"),
                            ("\\tim\t", "Timing is on"), ("\\i scr\t", " 42\r\n"),
                            ("BEGIN; SELECT 1 / 0;", "22012"),
                            ("ROLLBACK; SELECT rainfall FROM wea\t;", " 4100\r\n")]:
            terminal.type(keys + "\n")
            terminal.expect(shown)
            terminal.expect("> ")

    def test_a_wide_table_is_wrapped_and_a_wider_one_expanded(self) -> None:
        terminal = self.open_shell(size=(100, 40))
        terminal.type("SELECT 1 AS n, repeat('日本語 ', 12) AS words;\n")
        terminal.expect(" n | words\r\n")
        self.assertEqual(terminal.expect("(1 row)").splitlines()[1:],
                         [" 1 | " + 4 * "日本語 " + "     …", "   | " + 4 * "日本語 " + "     …",
                          "   | " + (4 * "日本語 ").strip()])
        terminal.type("SELECT " + ", ".join(f"1000000 AS c{n}" for n in range(9)) + ";\n")
        terminal.expect("-[ RECORD 1 ]-\r\n c0 | 1000000\r\n")

    def test_only_a_long_result_goes_to_the_pager(self) -> None:
        terminal = self.open_shell(size=(10, 80), PAGER="head -n 3 | sed s/^/paged/")
        terminal.type("SELECT 6 * 7;\n")
        self.assertNotIn("paged", terminal.expect("(1 row)"))
        terminal.type("SELECT E'\\x1b' AS a FROM generate_series(1, 50000);\n")
        terminal.expect("paged \\x1B\r\n" + PROMPT)
        without = self.open_shell(size=(10, 80), PAGER="/nowhere")
        without.type("SELECT * FROM generate_series(1, 20);\n")
        without.expect("(20 rows)")

    def test_it_asks_for_a_password_that_the_url_lacks(self) -> None:
        password = (self.system.dir / "password").read_text().strip()
        url = self.system.url.replace(f":{password}", "")
        with Terminal(self.system.root, "sql", url, "-c", "SELECT 6 * 7") as terminal:
            terminal.expect("Password: ")
            terminal.type(password + "\n")
            self.assertNotIn(password, terminal.expect(" 42\r\n"))

    def test_e_edits_the_last_statement(self) -> None:
        terminal = self.open_shell(VISUAL="sed -i s/7/9/")
        terminal.type("SELECT 6 * 7;\n\\e\n")
        terminal.expect(" 54\r\n")

    def test_a_long_query_shows_the_rows_it_has_scanned(self) -> None:
        self.create_table("t", "id int PRIMARY KEY")
        self.system.query("INSERT INTO t SELECT * FROM generate_series(1, 1000)")
        terminal = self.open_shell()
        terminal.type("SELECT sum(n % m) FROM generate_series(1, 1000000000000) n, "
                      "(SELECT max(id) AS m FROM t) s;\n")
        terminal.expect("Running for ")
        terminal.expect("1,000 rows scanned")
        terminal.type(CTRL_C)
        terminal.expect("\r\x1b[KERROR 57014")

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
        terminal.type("\\cluster\n")
        terminal.expect("Cluster 0: epoch")
        drawing = terminal.expect(PROMPT)
        for line in (r"● c0m. +coordinator +up +lag", r"○ c0m. +follower", r"× c0m. +down"):
            self.assertRegex(drawing, line)
