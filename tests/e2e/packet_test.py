"""Active packets, through the `omega packet` commands."""

import base64
import csv
import re
import unittest
from concurrent.futures import ThreadPoolExecutor

import psycopg2

from harness import ROOT, System, SystemTest, omega, query, wait_until

NAMES = [f"c{cluster}m{member}" for cluster in range(2) for member in range(3)]


def read_csv(path):
    with open(path, newline="") as file:
        return list(csv.DictReader(file))


def packet(command, system, *words, status=0):
    return omega("packet", command, system.dir, *words, status=status)


def origins(folder):
    return {row["path"]: row["origin"] for row in read_csv(folder / "@items.csv")}


class ModuleThatIsDown(unittest.TestCase):
    def test_a_bundle_and_a_setting_reach_it_when_it_returns(self):
        system = self.enterContext(System("2x3"))
        folder = system.root / "bundle"
        absent = system.modules(cluster=1, role="follower")[0]
        system.query("SELECT 'private words'")
        system.kill([absent])

        said = packet("bundle", system, "--to", folder).stdout
        self.assertIn(f"lacks {absent.name}", said)
        self.assertEqual({path.name for path in folder.glob("c*")}, set(NAMES) - {absent.name})
        for value in ("300MB", "200MB"):
            self.assertIn(f"{absent.name}: will be set when it returns",
                          packet("set", system, f"memory_limit={value}").stdout)
        omega("down", system.dir)
        system.up()

        def is_whole():
            packet("collect", system, re.search("TARGET (\\w+)", said)[1], "--to", folder)
            return (folder / absent.name).exists()

        wait_until(is_whole, "the bundle has every module")
        self.assertEqual(set(origins(folder).values()), set(NAMES))
        for path, origin in origins(folder).items():
            self.assertEqual(path.split("/")[0], origin)
        for name in NAMES:
            self.assertIn(f"{name} takes clients", (folder / name / "module.log").read_text())
        self.assertEqual([path.name for path in folder.rglob("*.error")], [])
        everything = "".join(path.read_text() for path in folder.rglob("*") if path.is_file())
        for secret in ("secret", "password"):
            self.assertNotIn((system.dir / secret).read_text().strip(), everything)
        self.assertNotIn("private words", everything)

        wait_until(lambda: not system.query("SELECT 1 FROM omega.packets WHERE state = 'passive'"),
                   "all is delivered")
        self.assertEqual(system.query("SELECT * FROM omega.distributed_settings ORDER BY module"),
                         [(name, "memory_limit", "200MB", name != absent.name) for name in NAMES])
        system.kill(system.modules(name=absent.name))
        system.up()
        self.assertNotIn("lacks", packet("bundle", system, "--to", folder).stdout)
        for name in NAMES:
            self.assertIn({"name": "memory_limit", "value": "200MB"},
                          read_csv(folder / name / "settings.csv"))

    def test_it_is_reached_at_an_address_that_was_handed_out(self):
        system = self.enterContext(System("2x1"))
        moved, port = system.modules()[1], system.port + 50
        system.kill([moved])
        packet("set", system, f"address.c1m0=127.0.0.1:{port}")
        config = system.dir / "omega.conf"
        config.write_text(config.read_text().replace(f"peer_port = {system.port + 4}\n",
                                                     f"peer_port = {port}\n"))
        system.up()
        folder = system.root / "bundle"
        omega("packet", "bundle", system.modules()[0].url, "--to", folder, "--wait", 60)
        self.assertEqual([row["peer_port"] for row in read_csv(folder / "c0m0/members.csv")],
                         [str(system.port + 1), str(port)])
        self.assertTrue((folder / "c1m0").exists())


class Packets(SystemTest):
    shape = "1x3"

    def folder(self, name, code, manifest="", **files):
        (self.system.root / name).mkdir()
        self.system.write(f"{name}/packet.conf", f"name = {name}\ninterface = 1\n{manifest}\n")
        self.system.write(f"{name}/main.lua", code)
        for path, content in files.items():
            self.system.write(f"{name}/{path.replace('_', '.')}", content)
        return self.system.root / name

    def collect(self, name):
        folder = self.system.root / f"{name}-items"
        packet("collect", self.system, name, "--to", folder)
        return folder

    def states(self, name):
        return self.system.query(f"SELECT state, note FROM omega.packets WHERE name = '{name}'")

    def test_the_manuals_example_is_built_sent_inspected_collected_and_recalled(self):
        manifest, code = re.findall("(?s)```(?:ini|lua)\n(.*?)```",
                                    (ROOT / "docs/packets.md").read_text())
        file = self.system.root / "census.packet"
        packet("build", self.system, self.folder("census", code, manifest), "--to", file)
        self.assertIn(code, omega("packet", "inspect", file, "--code").stdout)
        family = packet("send", self.system, file).stdout.strip()
        expected = {f"{name}/clients": name for name in NAMES[:3]}
        wait_until(lambda: self.states("census") == [("asleep", None)]
                   and origins(self.collect(family)) == expected, "all have answered")
        self.assertRegex(packet("list", self.system).stdout, f"census .* {family} .* asleep")
        self.assertRegex(packet("inspect", self.system, "census").stdout,
                         r"(?s)permissions +members statistics.*c0m1/clients\W+file\W+\d+\W+c0m1")
        packet("recall", self.system, "census")
        self.assertEqual(self.states("census"), [])
        self.assertIn("already", packet("send", self.system, file, status=1).stderr)

    def test_a_damaged_or_foreign_packet_is_refused(self):
        file = self.system.root / "foreign.packet"
        with System("1x1") as other:
            packet("build", other, self.folder("foreign", ""), "--to", file)
        self.assertIn("another system", packet("send", self.system, file, status=1).stderr)
        image = bytearray(file.read_bytes())
        image[40] ^= 1
        for text, message in ((base64.b64encode(image).decode(), "checksum"), ("", "base64"),
                              ("é===", "base64"), ("AAAA", "not a packet")):
            with self.assertRaisesRegex(psycopg2.Error, message):
                self.system.query(f"SELECT omega.packet_send('{text}')")
        self.assertEqual(self.states("foreign"), [])

    def test_runaway_packets_become_zombies_while_queries_go_on(self):
        self.create_table("calm", "id int PRIMARY KEY")
        runaways = {
            "loops": ("while true do end", "instructions"),
            "eats": ("local t = {} while true do t[#t + 1] = ('x'):rep(9999) end", "MB of memory"),
            "recurses": ("local function f() ('a'):gsub('a', f) end f()", "stack overflow"),
        }
        url, rows = self.system.url, 0
        wanders = "omega.send_me('c0m' .. omega.hops % 3) omega.remove_me()"
        packet("send", self.system, self.folder("resends", wanders, "hops = 30"))
        with ThreadPoolExecutor() as pool:
            sends = [pool.submit(packet, "send", self.system, self.folder(name, code), status=1)
                     for name, (code, _) in runaways.items()]
            while rows == 0 or not all(send.done() for send in sends):
                rows += 1
                self.assertEqual(query(url, f"INSERT INTO calm VALUES ({rows})",
                                       "SELECT count(*) FROM calm"), [(rows,)])
        for send, (name, (_, reason)) in zip(sends, runaways.items()):
            self.assertIn(reason, send.result().stderr)
            self.assertEqual(self.states(name)[0][0], "zombie")
        wait_until(lambda: self.states("resends") == [("zombie", "it made more than 30 hops")],
                   "it has stopped")

    def test_sql_gives_rows_and_errors_but_cannot_sign(self):
        self.create_table("notes", "id int PRIMARY KEY, body text, done bool")
        code = """
            omega.sql("INSERT INTO notes VALUES (1, $1, $2), (2, $3, NULL)", 'a,"b"', true, nil)
            local rows = omega.get_item("all.sql")
            assert(rows[1].id == 1 and rows[1].done == true and rows[2].body == nil)
            omega.put_item("notes.csv", rows)
            local failures = {}
            for _, sql in ipairs{"SELECT 1 / 0", "SET application_name = other",
                                 "SELECT omega.packet_sign('')", "COPY notes FROM STDIN",
                                 "SELECT 1"} do
              local succeeded, failure = pcall(omega.sql, sql)
              failures[#failures + 1] = not succeeded and failure:match("SQLSTATE (%w+)") or "ok"
            end
            omega.put_item("failures", table.concat(failures, " "))
            """
        packet("send", self.system, self.folder("asks", code, "permissions = sql",
                                                all_sql="SELECT * FROM notes ORDER BY id"))
        folder = self.collect("asks")
        self.assertEqual((folder / "notes.csv").read_text(), 'id,body,done\n1,"a,""b""",t\n2,,\n')
        self.assertEqual((folder / "failures").read_text(), "22012 ok 42501 0A000 08006")

    def test_a_call_that_a_stop_cuts_short_is_made_again(self):
        self.create_table("tries", "id int PRIMARY KEY")
        code = """
            if omega.hops == 0 then omega.send_me("c0m2") return omega.remove_me() end
            repeat until pcall(omega.sql, "SELECT * FROM tries")
            if #omega.sql("SELECT * FROM tries") == 0 then
              omega.sql("SET statement_timeout = 0")
              omega.sql("INSERT INTO tries VALUES (1)")
              omega.sql("SELECT pg_sleep(1000)")
            end
            """
        packet("send", self.system, self.folder("slow", code, "permissions = sql"))
        wait_until(lambda: self.system.query("SELECT * FROM tries"), "it has started")
        self.assertIn(("active", None), self.states("slow"))
        omega("down", self.system.dir)
        self.system.up()
        wait_until(lambda: self.states("slow") == [("asleep", None)], "it has run again")

    def test_statistics_are_kept_at_intervals_and_at_events(self):
        packet("stats", self.system, "--every", 1)
        wait_until(lambda: [state for state, _ in self.states("stats")] == ["waiting"] * 3,
                   "every module has it")
        omega("checkpoint", self.system.dir, "--to", self.system.root / "checkpoint")
        leader, = self.system.modules(role="coordinator")
        witness = self.system.modules(role="follower")[0].name
        self.addCleanup(self.system.up)
        self.system.kill([leader])

        def has_seen(name, *events):
            rows = read_csv(self.collect("stats") / name / "statistics.csv")
            return {row["event"] for row in rows} >= set(events)

        wait_until(lambda: has_seen(witness, "arrival", "schedule", "checkpoint", "member_down",
                                    "coordinator"), "the events are recorded")
        self.system.up()
        wait_until(lambda: has_seen(leader.name, "arrival", "start"), "its start is recorded")
        packet("recall", self.system, "stats")

    def test_only_some_settings_can_be_set_and_they_can_be_taken_back(self):
        for assignment in ("write_quorum=1", "threads=0", "threads", "address.c0m1=nowhere"):
            packet("set", self.system, assignment, status=2)
        self.assertIn("no module", packet("set", self.system, "address.x=a:1", status=1).stderr)
        shown = "SELECT * FROM omega.distributed_settings"
        packet("set", self.system, "checkpoint_keep=5", "--module", "c0m1")
        self.assertEqual(self.system.query(shown), [("c0m1", "checkpoint_keep", "5", False)])
        packet("set", self.system, "checkpoint_keep=")
        self.assertEqual(self.system.query(shown), [])
