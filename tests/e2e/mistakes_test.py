"""A mistake in a command, a configuration or COPY data gets a message that names it."""

import io
import shlex
from contextlib import closing

import psycopg2

from harness import SystemTest, connect, omega

MISUSES = {
    "checkpoint {dir}": "--to FOLDER",
    "status -z {dir}": "unknown option -z",
    "gen tpch --scale big --out {root}/data": "--scale must be a number",
    "gen tpch --scale 1": "needs --scale and --out",
    "init {root}/topology": "needs --out",
    "load {dir} t {root}/twice.csv --delimiter ab": "--delimiter must be",
    "add-module {dir}": "needs --cluster",
    "recover {dir}": "needs --cluster",
    "module --name c0m0": "needs --config and --name",
    "packet build {dir} {root}": "needs --to FILE",
    "packet collect {dir} stats": "needs --to FOLDER",
    "packet bundle {dir}": "needs --to FOLDER",
    "sql {dir} --csv --json": "only one of",
    "drill --modules 1": "a cluster needs 3 modules",
}
FAILURES = {
    "recover {dir} --cluster 7": "no cluster 7",
    "module --config {dir}/omega.conf --name c7m7": 'no module "c7m7"',
    "module --config {root}/absent --name c0m0": "could not read",
    "load {dir} t {root}/twice.csv": 'the header names column "a"',
    "load {dir} t {root}/absent.csv": "absent.csv",
    "load {dir} t {root}/twice.csv --encoding klingon": 'no encoding "klingon"',
    "load {dir} t {root}/twice.csv --rejects {root}/twice.csv": "would overwrite",
    "load {dir} new {root}/empty.csv --create": "no rows",
    "packet inspect {dir} nothing": 'has a packet "nothing"',
    "packet send {dir} {root}/twice.csv": "packet",
    "checkpoint --verify {root}": "checkpoint",
    "sql {dir} -f {root}/absent.sql": "absent.sql",
    r"sql {dir} -c '\nothing'": r"no command \nothing",
    r"sql {dir} -c '\i'": r"\i needs a",
    r"""sql {dir} -c "\\copy t FROM PROGRAM 'date'" """: "PROGRAM is not supported",
}
CONFIGURATIONS = [
    ("[system]", "[system]\ncolour = red", '[system] has no key "colour"'),
    ("[module c0m0]", "[module c0m0]\ncolour = red", 'a module has no key "colour"'),
    ("[module c0m0]", "[module c0m0]\nstanding = up", "serving, leaving or removed"),
    ("[settings]", "[settings]\ncheckpoint_folder = here", "must be an absolute path"),
    ("founding_modules = 2", "founding_modules = 3", "only 2 are listed"),
    ("fragments = 32", "fragments = 1", "too few for 2 clusters"),
    ("format = 1", "format = 2", "format 2"),
    ("secret_file = secret", "secret_file = absent", "could not read"),
]


class Mistakes(SystemTest):
    shape = "2x1"

    def setUp(self):
        self.create_table("t", "a int, b text")

    def copy(self, sql, data):
        with closing(connect(self.system.url)) as connection:
            connection.cursor().copy_expert(sql, data)
        return data.getvalue()

    def test_commands(self):
        self.system.write("twice.csv", "a,A\n1,2\n")
        self.system.write("empty.csv", "")
        for status, cases in ((2, MISUSES), (1, FAILURES)):
            for line, message in cases.items():
                with self.subTest(line):
                    words = shlex.split(line.format(dir=self.system.dir, root=self.system.root))
                    self.assertIn(message, omega(*words, status=status).stderr)

    def test_configurations(self):
        text = (self.system.dir / "omega.conf").read_text()
        path = self.system.dir / "wrong.conf"
        for old, new, message in CONFIGURATIONS:
            with self.subTest(new):
                path.write_text(text.replace(f"\n{old}\n", f"\n{new}\n"))
                self.assertIn(message,
                              omega("module", "--config", path, "--name=c0m0", status=1).stderr)

    def test_copy_data(self):
        for options, data, sqlstate, message in [
            ("HEADER match", b"a\n", "22P04", "got 1, expected 2"),
            ("HEADER match", b"a\tc\n", "22P04", 'got "c", expected "b"'),
            ("HEADER match", b"a\t\\N\n", "22P04", "got null value"),
            ("ENCODING 'WIN1252'", b"1\t\x81\n", "22021", "0x81"),
        ]:
            with self.subTest(data), self.assertRaisesRegex(psycopg2.Error, message) as caught:
                self.copy(f"COPY t FROM STDIN ({options})", io.BytesIO(data))
            self.assertEqual(caught.exception.pgcode, sqlstate)
        self.copy("COPY t FROM STDIN (FORMAT csv, ENCODING 'WIN1252', FORCE_NULL (b)) WHERE a > 1",
                  io.BytesIO(b'1,left out\n2,\x80\n3,""\n'))
        self.assertEqual(self.system.query("TABLE t ORDER BY a"), [(2, "€"), (3, None)])
        with self.assertRaises(psycopg2.errors.UntranslatableCharacter):
            self.copy("COPY t TO STDOUT (ENCODING 'LATIN1')", io.BytesIO())

    def test_binary_arrays_come_back_and_other_elements_are_refused(self):
        self.create_table("lists", "numbers int[], words text[]")
        data = self.copy("COPY (SELECT '[0:1]={1,NULL}'::int[], '{a,\"\"}'::text[])"
                         " TO STDOUT (FORMAT binary)", io.BytesIO())
        self.copy("COPY lists FROM STDIN (FORMAT binary)", io.BytesIO(data))
        self.assertEqual(self.system.query("SELECT numbers::text, words FROM lists"),
                         [("[0:1]={1,NULL}", ["a", ""])])
        with self.assertRaises(psycopg2.errors.DatatypeMismatch):
            self.copy("COPY lists (words, numbers) FROM STDIN (FORMAT binary)", io.BytesIO(data))
