"""The status port: its page in a real browser, /metrics and /health."""

import base64
import json
import os
import shutil
import unittest
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from http.client import HTTPConnection
from urllib.parse import urlsplit

from selenium.webdriver import Chrome, ChromeOptions
from selenium.webdriver.chrome.service import Service

from harness import (PATIENCE_SECONDS, System, SystemTest, connect, execute, omega, query,
                     wait_until)

BROWSER_FLAGS = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run",
                 "--disable-background-networking", "--disable-component-update",
                 "--disable-dev-shm-usage", "--disable-sync"]
MARKUP = "<img src=x onerror=alert(1)></script>"


def status_port(module):
    return query(module.url,
                 f"SELECT status_port FROM omega.modules WHERE module = '{module.name}'")[0][0]


def credentials(module):
    url = urlsplit(module.url)
    return f"{url.username}:{url.password}"


def fetch(port, path, who=None, method="GET"):
    headers = {"Authorization": f"Basic {base64.b64encode(who.encode()).decode()}"} if who else {}
    with closing(HTTPConnection("127.0.0.1", port, timeout=PATIENCE_SECONDS)) as connection:
        connection.request(method, path, headers=headers)
        response = connection.getresponse()
        return response.status, response.read().decode()


def open_browser():
    options = ChromeOptions()
    options.binary_location = shutil.which("chromium")
    options.set_capability("goog:loggingPrefs", {"browser": "SEVERE"})
    for flag in BROWSER_FLAGS + ["--no-sandbox"] * (os.geteuid() == 0):
        options.add_argument(flag)
    return Chrome(service=Service(shutil.which("chromedriver")), options=options)


class Port(SystemTest):
    shape = "1x1"

    def setUp(self):
        (self.module,) = self.system.modules()
        self.port, self.who = status_port(self.module), credentials(self.module)

    def metrics(self):
        lines = fetch(self.port, "/metrics", self.who)[1].splitlines()
        return {name: float(value) for name, value in
                (line.split(" ") for line in lines if not line.startswith("#"))}

    def test_all_but_health_needs_a_password(self):
        for path in ("/", "/status.json", "/details.json", "/metrics"):
            for who in (None, "omega:", "omega:wrong", ":", "nobody" + self.who, "omega"):
                self.assertEqual(fetch(self.port, path, who)[0], 401, (path, who))
            self.assertEqual(fetch(self.port, path, self.who)[0], 200)
        self.assertEqual(fetch(self.port, "/health"), (200, "up\n"))

    def test_it_is_read_only_and_serves_no_files(self):
        self.assertEqual(fetch(self.port, "/", self.who, "POST")[0], 405)
        self.assertEqual(fetch(self.port, "/../omega.conf", self.who)[0], 404)

    def test_every_section_has_its_rows(self):
        for path in ("/status.json", "/details.json"):
            sections = json.loads(fetch(self.port, path, self.who)[1])
            self.assertEqual(sections.pop("module"), self.module.name)
            self.assertEqual([each for each in sections.values() if "rows" not in each], [])

    def test_metrics_count_queries_and_rows(self):
        self.create_table("t", "id int")
        self.system.query("INSERT INTO t SELECT * FROM generate_series(1, 1000)")
        before = self.metrics()
        self.assertRaises(Exception, query, self.module.url, "SELECT sum(id) FROM t", "nonsense")
        after = self.metrics()
        self.assertEqual([after[name] - before[name] for name in (
            "omega_query_duration_seconds_count", "omega_query_failures_total",
            "omega_rows_scanned_total")], [2, 1, 1000])
        self.assertEqual((after["omega_up"], after["omega_coordinator"]), (1, 1))


class Page(unittest.TestCase):
    def expect(self, selector, *texts):
        """Waits until the elements hold the texts."""
        script = ("return [...document.querySelectorAll(arguments[0])]"
                  ".map(each => each.textContent).join()")
        wait_until(lambda: all(text in self.browser.execute_script(script, selector)
                               for text in texts), f"{selector} shows {texts}")

    def test_it_follows_a_system_and_shows_names_as_text(self):
        system = self.enterContext(System("1x3"))
        system.query(f'CREATE TABLE "{MARKUP}" (id int PRIMARY KEY)',
                     f'INSERT INTO "{MARKUP}" SELECT * FROM generate_series(1, 5000)',
                     f'SELECT sum(id) FROM "{MARKUP}"')
        viewed, other = system.modules(role="follower")
        port = status_port(viewed)
        self.browser = self.enterContext(open_browser())
        self.browser.get(f"http://{credentials(viewed)}@127.0.0.1:{port}/")
        self.expect("#verdict", "3 of 3 modules up")
        self.expect("#fragments", MARKUP, "5,000")
        self.expect("#queries", f'SELECT sum(id) FROM "{MARKUP}"')
        self.assertEqual(self.browser.execute_script(
            "return ['img', '#fragments .bar', '#queries .bar']"
            ".map(each => document.querySelectorAll(each).length)"), [0, 32, 3])

        with closing(connect(other.url)) as client, ThreadPoolExecutor() as pool:
            pool.submit(execute, client, "SELECT pg_sleep(1000)")
            try:
                self.expect("#queries tbody tr:first-child", "running", "pg_sleep", other.name)
            finally:
                client.cancel()
        self.expect("#queries", "failed 57014")
        self.expect("#checkpoints", "No checkpoint")
        omega("checkpoint", other.url, "--to", system.root / "backup")
        self.expect("#checkpoints tbody", "request")
        self.assertEqual(self.browser.get_log("browser"), [])

        (first,) = system.modules(role="coordinator")
        system.kill([first])
        self.expect("#verdict", "2 of 3 modules up")
        self.expect(".tile.down", first.name)
        wait_until(lambda: system.modules(role="coordinator"), "another is elected")
        second = system.modules(role="coordinator")[0]
        self.expect(".tile.coordinator", second.name)
        self.expect("#elections tbody tr:first-child", second.name)

        system.kill([other])
        self.expect("#modules", "no coordinator")
        wait_until(lambda: fetch(port, "/health")[0] == 503, "it is no longer healthy")
        system.kill([viewed])
        self.expect("#verdict", "does not answer")
