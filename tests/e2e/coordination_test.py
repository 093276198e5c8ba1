"""Named mutexes and synchronised clocks, with each algorithm, on real processes."""

import unittest
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import psycopg2
from psycopg2.errors import LockNotAvailable

from harness import System, SystemTest, connect, execute, query, wait_until

MUTEXES = ("ricart-agrawala", "lamport", "token-ring", "raymond", "suzuki-kasami", "maekawa")
CLOCKS = ("berkeley", "cristian", "ntp-multicast", "ntp-call", "ntp-symmetric", "berkeley")
LOCK, UNLOCK = "SELECT omega.mutex_lock('m')", "SELECT omega.mutex_unlock('m')"
TURNS = 5


def count_under_the_mutex(url: str) -> None:
    """Reads and writes in separate transactions, so only the mutex keeps an update from loss."""
    with closing(connect(url)) as connection:
        for _ in range(TURNS):
            execute(connection, LOCK)
            (count,), = execute(connection, "SELECT n FROM counter")
            execute(connection, f"UPDATE counter SET n = {count + 1}")
            execute(connection, UNLOCK)


class AlgorithmTest(unittest.TestCase):
    def test_each_mutex_excludes_and_each_clock_finds_the_hosts_time(self) -> None:
        for mutex, clock in zip(MUTEXES, CLOCKS):
            with self.subTest(mutex=mutex, clock=clock), ThreadPoolExecutor() as pool, \
                    System("3x1", [f"mutex={mutex}", f"clock_sync={clock}"]) as system:
                url = system.url
                query(url, "CREATE TABLE counter AS SELECT 0 AS n")
                list(pool.map(count_under_the_mutex, [each.url for each in system.modules()]))
                self.assertEqual(query(url, "SELECT n FROM counter"), [(3 * TURNS,)])
                # The modules share one clock, so the true offsets are 0.
                agreed = ("SELECT algorithm, count(*), count(source) FROM omega.clocks"
                          " WHERE abs(offset_us) <= error_us + 50000 GROUP BY 1")
                wait_until(lambda: query(url, agreed) == [(clock, 3, 2)], "the clocks agree")


class MutexTest(SystemTest):
    shape = "2x1"

    def test_a_mutex_is_counted_bounded_by_lock_timeout_and_released_on_disconnect(self) -> None:
        first, second = (self.enterContext(closing(connect(module.url)))
                         for module in self.system.modules())
        for sql in (LOCK, LOCK, UNLOCK):
            execute(first, sql)
        execute(second, "SET lock_timeout = 100")
        self.assertRaises(LockNotAvailable, execute, second, LOCK)
        self.assertEqual(execute(second, UNLOCK), [(False,)])
        execute(second, "RESET lock_timeout")
        execute(second, "SELECT omega.mutex_lock('another')")
        first.close()
        execute(second, LOCK)
        self.assertEqual(execute(second, UNLOCK), [(True,)])

    def test_system_jobs_wait_for_their_mutex(self) -> None:
        with closing(connect(self.system.url)) as holder:
            execute(holder, "SELECT omega.mutex_lock('omega.system_jobs')")
            for job in ("checkpoint_begin()", "move_fragment(0, 1)"):
                self.assertRaises(LockNotAvailable, self.system.query, "SET lock_timeout = 100",
                                  f"SELECT omega.{job}")

    def test_a_name_must_fit(self) -> None:
        for name in ("", "n" * 256):
            self.assertRaisesRegex(psycopg2.Error, "from 1 to 255 bytes", self.system.query,
                                   f"SELECT omega.mutex_lock('{name}')")
