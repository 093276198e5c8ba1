"""`make install` from the existing build, and the tutorial's commands run with what it installs."""

import os
import re
import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path

from harness import OMEGA, PATIENCE_SECONDS, PORT_BLOCK, ROOT, omega, reserve_ports


def run(*words: object, **options) -> str:
    done = subprocess.run([*map(str, words)], text=True, stdin=subprocess.DEVNULL,
                          capture_output=True, timeout=5 * PATIENCE_SECONDS, **options)
    if done.returncode != 0:
        raise AssertionError(f"{words[0]}: exit {done.returncode}\n{done.stdout}{done.stderr}")
    return done.stdout


def make(target: str, prefix: Path) -> None:
    """Takes the program as it is, even if a source has changed since."""
    run("make", "-C", Path(OMEGA).parent, "--old-file=omega", "--old-file=libomega.a", target,
        f"prefix={prefix}", "LIBRARIES=")


class Installed(unittest.TestCase):
    @classmethod
    def setUpClass(cls) -> None:
        cls.root = Path(cls.enterClassContext(tempfile.TemporaryDirectory(prefix="omega-test-")))
        cls.prefix = cls.root / "prefix"
        make("install", cls.prefix)

    def bash(self, script: str) -> str:
        return run("bash", "-euc", script, cwd=self.root,
                   env={**os.environ, "PATH": f"{self.prefix}/bin:/usr/bin:/bin"})

    def test_the_tutorial_works_as_written(self) -> None:
        page = (self.prefix / "share/doc/omega/docs/tutorial.md").read_text()
        for system in ("db", "restored"):
            self.addCleanup(subprocess.run, [OMEGA, "down", self.root / system],
                            capture_output=True)
        port = self.enterContext(reserve_ports()).getsockname()[1] - PORT_BLOCK + 1
        script = "".join(re.findall(r"(?s)```sh\n(.*?)```", page))
        output = self.bash(script.replace("up db", f"up db --port {port}")
                           .replace("backup restored", f"backup restored --port {port + 50}"))
        for fact in ("278,657", "14.9 times the mean", " 600074\n", " 150000\n", "× c0m"):
            self.assertIn(fact, page)
            self.assertIn(fact, output)
        without, with_stealing = re.findall(r"(?s) l_shipmode .*?\(7 rows\)", output)
        self.assertEqual(without, with_stealing)
        self.assertEqual(output.count("█ own ▒ stolen"), 2)

    def test_the_man_page_has_every_command_and_no_bad_markup(self) -> None:
        page = self.bash("MANWIDTH=200 man --warnings omega 2>&1")
        self.assertNotRegex(page, "warning:")
        self.assertIn("--date-order ORDER", page)
        for name in re.findall(r"(?m)^  ([a-z-]+(?: [a-z-]+)?)  ", omega("--help").stdout):
            self.assertRegex(page, f"\n   omega {name}\\b")

    def test_bash_completes_commands_and_options(self) -> None:
        for typed, offers in [("loa", "load"), ("bench sk", "skew"), ("load db --rej", "--rejects"),
                              ("gen tpch --sk", "--skew"), ("sql db --comm", "--command"),
                              ("load db t sa", "")]:
            with self.subTest(typed):
                self.assertEqual(self.bash(
                    f". {self.prefix}/share/bash-completion/completions/omega\n"
                    f"COMP_WORDS=(omega {typed}) COMP_CWORD={len(typed.split())}\n"
                    '_omega; echo -n "${COMPREPLY[*]}"'), offers)

    def test_the_service_runs_the_installed_program(self) -> None:
        self.assertIn(f"\nExecStart={self.prefix}/bin/omega module --config /etc/omega/omega.conf",
                      (self.prefix / "lib/systemd/system/omega@.service").read_text())

    def test_uninstall_leaves_no_file(self) -> None:
        copy = shutil.copytree(self.prefix, self.root / "copy")
        make("uninstall", copy)
        self.assertEqual([path for path in copy.rglob("*") if path.is_file()], [])


class Manual(unittest.TestCase):
    def test_every_link_leads_somewhere(self) -> None:
        for page in [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]:
            for name, anchor in re.findall(r"\]\(([\w./-]*)(?:#([\w-]+))?\)", page.read_text()):
                with self.subTest(page=page.name, link=f"{name}#{anchor}"):
                    target = page.parent / (name or page.name)
                    self.assertTrue(target.exists())
                    if anchor:
                        headings = re.findall(r"(?m)^#+ (.*)", target.read_text().lower())
                        self.assertIn(anchor, [re.sub(r"[^\w -]", "", heading).replace(" ", "-")
                                               for heading in headings])
