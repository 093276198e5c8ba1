"""omega load: files as people have them, and messages for those that cannot be loaded."""

import gzip
from datetime import date, datetime
from decimal import Decimal

from harness import Row, SystemTest, omega
from terminal import Terminal

CLEAN = "id,city,day,total\n1,Malmö,2023-12-25,4321.75\n2,Oslo,2023-01-13,\n"
CLEAN_ROWS = [(1, "Malmö", date(2023, 12, 25), Decimal("4321.75")),
              (2, "Oslo", date(2023, 1, 13), None)]
BODY = CLEAN.partition("\n")[2]
MANY = 20_000  # Rows: more than one read, one message or any sample holds.


def filler(first: int) -> str:
    return "".join(f"{i},Riga,2023-05-06,1\n" for i in range(first, first + MANY))


class Load(SystemTest):
    shape = "2x1"

    def setUp(self) -> None:
        self.create_table("t", "id int PRIMARY KEY, city text, day date, total numeric(9, 2)")

    def rows(self, table: str = "t") -> list[Row]:
        return self.system.query(f"SELECT * FROM {table} ORDER BY 1")

    def load(self, name: str, content: str | bytes, *options: object) -> list[Row]:
        self.system.query("TRUNCATE t")
        omega("load", self.system.dir, "t", self.system.write(name, content), *options)
        return self.rows()

    def refusal(self, name: str, content: str | bytes, *options: object) -> str:
        path = self.system.write(name, content)
        message = omega("load", self.system.dir, "t", path, *options, status=1).stderr
        self.assertEqual(self.rows(), [])
        return message

    def test_files_as_people_save_them_load_like_the_clean_one(self) -> None:
        files: dict[str, str | bytes] = {
            "clean.csv": CLEAN,
            "clean.gz": gzip.compress(CLEAN.encode()),
            "excel.csv": "\ufeff" + CLEAN.replace("\n", "\r\n"),
            "old mac.csv": CLEAN.replace("\n", "\r"),
            "tabs.txt": CLEAN.replace(",", "\t"),
            "spaced.csv": CLEAN.replace(",", ", "),
            "bare.csv": BODY.rstrip(),
            "plain.tbl": BODY.replace(",", "|"),
            "trailing.tbl": BODY.replace(",", "|").replace("\n", "|\n"),
            "trailing.csv": CLEAN.replace("\n", ",,\n"),
            "title.csv": "Totals, by city\nExported:,today,,\n\n" + CLEAN + ",,,\n \n",
            "grouped.csv": "Where,,When,Sum\n" + CLEAN,
            "separator named.csv": "sep=;\n" + CLEAN.replace(",", ";"),
            "wider.csv": CLEAN.replace("\n", ",remark\n"),
            "joined.csv": CLEAN.replace("\n2", "\nid,city,day,total\n2"),
            "shuffled.csv": '"Total ",DAY,I_D,City\n'
                            '4321.75,2023-12-25,1,Malmö\n"",2023-01-13,2,Oslo',
            "pandas.csv": ",id,city,day,total\n"
                          "0,1.0,Malmö,2023-12-25,4321.75\n1,2.0,Oslo,2023-01-13,",
            "swedish.csv": "1;Malmö;25.12.2023;4 321,75\n2;Oslo;13.01.2023;\n",
            "tokyo.csv": CLEAN.replace("4321.75", "４，３２１．７５").replace("\n2,", "\n２,"),
            "texan.csv": '1,Malmö,12/25/23,"$4,321.75"\n2,Oslo,"Jan 13, 2023",\n',
        }
        for name, content in files.items():
            with self.subTest(name):
                self.assertEqual(self.load(name, content), CLEAN_ROWS)

    def test_options_settle_what_a_file_cannot(self) -> None:
        cases: list[tuple[str | bytes, list[str]]] = [
                (CLEAN.encode("latin-1"), ["--encoding=latin1"]),
                (CLEAN.encode("utf-16"), ["--encoding=UTF-16"]),
                (CLEAN.replace(",", ":"), ["--delimiter=:"]),
                (CLEAN.replace("13,", "13,n/a"), ["--null=n/a"]),
                (CLEAN.replace("13,", "13"), ["--pad"]),
                (CLEAN.replace("Oslo", "'Oslo'"), ["--quote=single"]),
                ("a,b,c,d\n" + BODY, ["--header=ignore"])]
        for content, options in cases:
            with self.subTest(options):
                self.assertEqual(self.load("file.csv", content, *options), CLEAN_ROWS)

    def test_a_bad_file_is_refused_with_its_place_and_cause(self) -> None:
        cases: list[tuple[str | bytes, str]] = [
                (CLEAN + '\n3,"two\nlines",,\n4,Rome,2023-02-30,1\n', "line 7, column day: date"),
                (CLEAN + filler(3) + "0,Rome,,lots\n", f"line {MANY + 4}, column total: invalid"),
                (CLEAN + "3,Rome\n", "line 4, column day: the row has too few fields"),
                (CLEAN + "3,Rome,,1,\n", "line 4: the row has too many fields"),
                (CLEAN + '3,"Rome,,\n4,Bari,,\n', "line 4: a quote is never closed"),
                (CLEAN + '3,"Rome,,\n4,"Bari",,\n', "line 4: text follows a closing quote"),
                (CLEAN + "3,Ro\0me,,\n", "zero byte"),
                (CLEAN + "2,Rome,,\n", "duplicate key"),
                (CLEAN.replace("city", "town"), 'line 1: table "t" has no column "town"'),
                ("a,b,c,d\n" + BODY, "--header ignore"),
                (CLEAN.encode("latin-1"), "--encoding"),
                (CLEAN.encode("utf-16"), "--encoding"),
                (gzip.compress((CLEAN + filler(3)).encode())[:-9], "bad.csv: the gzip data ends")]
        for content, expected in cases:
            with self.subTest(expected):
                self.assertIn(expected, self.refusal("bad.csv", content))

    def test_two_readings_are_never_guessed_between(self) -> None:
        for content, flag, value in [
                ("1,Rome,05/06/2023,1\n", "--date-order dmy", date(2023, 6, 5)),
                (filler(2) + "1,Rome,05/06/2023,1\n", "--date-order mdy", date(2023, 5, 6)),
                ("1;Rome;;1.250\n", "--decimal comma", Decimal(1250)),
                ('1,Rome,,"1,250"\n', "--decimal point", Decimal(1250))]:
            with self.subTest(flag):
                self.system.query("TRUNCATE t")
                self.assertRegex(self.refusal("a.csv", content), f"(?s)line .*ambiguous.*{flag}")
                self.assertIn(value, self.load("a.csv", content, *flag.split())[0])

    def test_the_last_row_can_settle_how_the_first_is_read(self) -> None:
        content = ("1,Rome,05/06/2023,1.250\n" + filler(3)).replace(",", "\t")
        rows = self.load("late.tsv", content + "2\tBari\t13/06/2023\t0,5\n")
        self.assertEqual(rows[0], (1, "Rome", date(2023, 6, 5), Decimal(1250)))

    def test_quotes_and_backslashes_are_data_in_a_tbl_file(self) -> None:
        cities = ['"Rome', "a\\b", "\\N", "\\.", "back\\", '5" nail']
        content = "".join(f"{i}|{city}|2023-01-01|1|\n" for i, city in enumerate(cities))
        self.assertEqual([row[1] for row in self.load("t.tbl", content)], cities)

    def test_a_long_tbl_file_keeps_its_nulls_and_its_line_numbers(self) -> None:
        for end in ("\n", "|\n"):
            start = filler(3).replace(",", "|").replace("\n", end)
            rows = self.load("t.tbl", start + f"1||2023-01-01|1{end}\n2|Bari|2023-01-01|{end}")
            self.assertEqual((len(rows), rows[0][1], rows[1][3]), (MANY + 2, None, None))
            self.system.query("TRUNCATE t")
            self.assertIn(f"line {MANY + 2}", self.refusal("t.tbl", f"{start}\n1|Rome{end}"))

    def test_quoted_fields_keep_everything(self) -> None:
        rows = self.load("q.csv", '1,"a,""b""\r\n\\.\n",,\n2,"",,\n3,,,\n4, x ,,\n')
        self.assertEqual([row[1] for row in rows], ['a,"b"\r\n\\.\n', "", None, " x "])

    def test_many_files_load_together_or_not_at_all(self) -> None:
        paths = [self.system.write("a.csv", CLEAN), self.system.write("empty.csv", ""), "-"]
        bad = omega("load", self.system.dir, "t", *paths, stdin="3\tBari\t\tx\n", status=1)
        self.assertIn("standard input, line 1, column total", bad.stderr)
        self.assertEqual(self.rows(), [])
        omega("load", self.system.dir, "t", *paths, stdin="3\tBari\t\t\n")
        self.assertEqual(self.rows(), CLEAN_ROWS + [(3, "Bari", None, None)])

    def test_rejects_are_set_aside_under_their_header(self) -> None:
        bad = ",No key,,\n3,Rome,2023-02-30,1\n4,Bari\n5,Pisa,,99999999\n"
        rejects = self.system.root / "rejects.csv"
        self.assertEqual(self.load("some.csv", CLEAN + bad, "--rejects", rejects), CLEAN_ROWS)
        self.assertEqual(rejects.read_text(), "id,city,day,total\n" + bad)

    def test_create_infers_types_that_lose_nothing(self) -> None:
        self.addCleanup(self.system.query, "DROP TABLE IF EXISTS made")
        path = self.system.write("made.csv", "N,Post Code,n,price,ok,at,huge\n"
                                 f"1,00501,3000000000,1.5,true,2023-12-25 10:30,{10 ** 45 + 1}\n"
                                 "2,12345,,0.25,FALSE,2023-12-26,\n")
        omega("load", self.system.dir, "made", path, "--create")
        self.assertEqual(
            self.system.query("SELECT n, post_code, n_3, price, ok, at, huge FROM made ORDER BY n"),
            [(1, "00501", 3000000000, Decimal("1.5"), True, datetime(2023, 12, 25, 10, 30),
              10 ** 45 + 1),
             (2, "12345", None, Decimal("0.25"), False, datetime(2023, 12, 26), None)])

    def test_create_says_what_it_made_of_untidy_columns(self) -> None:
        self.addCleanup(self.system.query, "DROP TABLE IF EXISTS made")
        notes = omega("load", self.system.dir, "made", "-", "--create",
                      stdin="Place,Measured,Stock,\ncode,delay,count,at\n"
                            "NA,NA,1,2023-12-25T10:30:00\nSE,5,many,\nTotal,5,2,\n").stderr
        self.assertEqual(self.system.query("SELECT code, delay, count, at FROM made ORDER BY 1"),
                         [("NA", None, "1", datetime(2023, 12, 25, 10, 30)),
                          ("SE", 5, "many", None), ("Total", 5, "2", None)])
        self.assertEqual([line.partition(": ")[2] for line in notes.splitlines()[:-1]],
                         ["the header is on line 2; what is above it is passed over",
                          "column delay is read so that NA is NULL",
                          'column count is text because of "many" on line 4',
                          "line 5 looks like totals, but is taken as a row"])

    def test_years_can_be_headings(self) -> None:
        self.addCleanup(self.system.query, "DROP TABLE IF EXISTS made")
        omega("load", self.system.dir, "made", "-", "--create",
              stdin="country,2021,2022,2023\nPeru,1,2,3\n")
        self.assertEqual(self.system.query('SELECT country, "2022" FROM made'), [("Peru", 2)])

    def test_a_failed_create_leaves_no_table(self) -> None:
        omega("load", self.system.dir, "never", "-", "--create", stdin=CLEAN + "3\n", status=1)
        self.assertIn("--create", omega("load", self.system.dir, "never", "-", status=1).stderr)

    def test_a_terminal_gets_a_progress_bar(self) -> None:
        path = self.system.write("long.csv", filler(1))
        with Terminal(self.system.root, "load", self.system.dir, "t", path) as terminal:
            self.assertRegex(terminal.expect("Loaded 20,000 rows"), r"Loading \[█.*%")
